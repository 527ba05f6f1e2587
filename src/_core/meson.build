numpy_include = run_command(python, '-c', 'import numpy; print(numpy.get_include())',
                            check: true).stdout().strip()

# Neither flag changes a result; both let loops with square roots and comparisons vectorise.
c_args = ['-fno-math-errno', '-fno-trapping-math', '-Wno-psabi',
          '-DNPY_NO_DEPRECATED_API=NPY_1_7_API_VERSION', '-isystem', numpy_include]
cython_args = ['-I', meson.project_source_root() / 'src', '-X',
               'boundscheck=False,wraparound=False,cdivision=True,cpow=True,auto_pickle=False']

flags = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  flags += {'avx2': ['-mavx2', '-mfma']}
endif

libm = meson.get_compiler('c').find_library('m', required: false)
fs = import('fs')

foreach binding : ['kernels', 'faces', 'lighting', 'rendering', 'recognition', 'tracking', 'capi',
                   'training']
  foreach instruction_set, isa_args : flags
    if instruction_set in get_option('instruction_sets') and fs.exists('bindings' / binding + '.pyx')
      name = binding + '_' + instruction_set
      python.extension_module(
        name, 'bindings' / binding + '.pyx',
        cython_args: cython_args + ['--module-name', 'ldisr._core.' + name],
        c_args: c_args + isa_args,
        include_directories: include_directories('.', '../ldisr/include'),
        dependencies: libm, install: true, subdir: 'ldisr/_core')
    endif
  endforeach
endforeach

python.extension_module('cpu', 'bindings/cpu.pyx',
                        cython_args: cython_args + ['--module-name', 'ldisr._core.cpu'],
                        include_directories: include_directories('.'),
                        install: true, subdir: 'ldisr/_core')
