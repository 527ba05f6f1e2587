project('host', 'cpp', default_options: ['cpp_std=c++11', 'warning_level=3'])

python = import('python').find_installation()
ldisr_include = run_command(python, '-c', 'import ldisr; print(ldisr.get_include())',
                            check: true).stdout().strip()

executable('host', 'host.cpp',
           cpp_args: ['-I' + ldisr_include, '-DPYTHON_EXECUTABLE="@0@"'.format(python.full_path())],
           dependencies: [python.dependency(embed: true), dependency('threads')])
