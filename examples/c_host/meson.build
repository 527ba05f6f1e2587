project('relight_streams', 'c', default_options: ['buildtype=release', 'warning_level=2'])

python = import('python').find_installation()
ldisr_include = run_command(python, '-c', 'import ldisr; print(ldisr.get_include())',
                            check: true).stdout().strip()

executable('relight_streams', 'relight_streams.c',
           c_args: ['-I' + ldisr_include, '-DPYTHON_EXECUTABLE="@0@"'.format(python.full_path())],
           dependencies: [python.dependency(embed: true), dependency('threads')])
