def random_relighter(model): return None
