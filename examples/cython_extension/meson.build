project('burst', 'c', 'cython', default_options: ['buildtype=release'])

python = import('python').find_installation(pure: false)
ldisr_include = run_command(python, '-c', 'import ldisr; print(ldisr.get_include())',
                            check: true).stdout().strip()

# Cython finds ldisr/capi.pxd on sys.path; an editable install of ldisr needs the -I.
python.extension_module('burst', 'burst.pyx', c_args: '-I' + ldisr_include,
                        cython_args: ['-I', ldisr_include / '..' / '..'], install: true)
