fs = import('fs')
cc = meson.get_compiler('c')
libraries = [cc.find_library('m', required: false), dependency('dl', required: false)]
headers = include_directories('.', '../ldisr/include')

# Neither flag changes a result; both let loops with square roots and comparisons vectorise.
c_args = ['-fno-math-errno', '-fno-trapping-math', '-Wno-psabi']
cython = [meson.get_compiler('cython').cmd_array(), '-3', '--depfile',
          '-I', meson.project_source_root() / 'src', '-X',
          'boundscheck=False,wraparound=False,cdivision=True,cpow=True,auto_pickle=False',
          '-X', 'emit_code_comments=False',
          '@INPUT@', '-o', '@OUTPUT@', '--module-name']

flags = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  flags += {'avx2': ['-mavx2', '-mfma']}
  flags += {'avx512': flags['avx2'] + ['-mavx512vl', '-mavx512bw', '-mavx512dq', '-mavx512vnni',
                                       '-mprefer-vector-width=512']}
elif host_machine.cpu_family() == 'aarch64' and host_machine.system() == 'linux'
  # On Apple's processors the baseline has these instructions.
  flags += {'dotprod': ['-march=armv8.2-a+dotprod']}
endif
builds = {}
foreach name, isa_args : flags
  if name in get_option('instruction_sets')
    builds += {name: isa_args}
  endif
endforeach

# libldisr. Its C includes Python.h, but the linker drops everything that would call Python.

if get_option('python_package')
  folder = python.get_install_dir() / 'ldisr/_core'
  to_header = '../include'
  to_data = '../data'
else
  folder = get_option('prefix') / get_option('libdir')
  model_folder = get_option('prefix') / get_option('datadir') / 'ldisr'
  to_header = fs.relative_to(get_option('prefix') / get_option('includedir'), folder)
  to_data = fs.relative_to(model_folder, folder)
  install_headers('../ldisr/include/ldisr.h')
  install_data('../ldisr/data/default.npz', '../ldisr/data/verifier.npz',
               install_dir: model_folder)
endif

library_args = c_args + ['-ffunction-sections', '-fdata-sections']
# The core is one unit. Once that has grown by 40%, GCC would inline nothing more, and a scalar helper
# left as a call keeps its loop from vectorising.
library_args += cc.get_supported_arguments('--param=inline-unit-growth=300')
exports = meson.current_source_dir() / 'library/exports.map'
if host_machine.system() == 'darwin'
  link_args = ['-Wl,-dead_strip', '-Wl,-exported_symbol,_ldisr_*']
elif host_machine.system() == 'windows'
  # This linker wants even the symbols of dropped code, so the compiler must drop it. And GCC does
  # not align Windows' stack for AVX.
  library_args += ['-DPyMODINIT_FUNC=static inline PyObject*', '-DPy_NO_ENABLE_SHARED',
                   '-Wa,-muse-unaligned-vector-move']
  exports = meson.current_source_dir() / 'library/exports.def'
  link_args = ['-static', exports]
else
  link_args = ['-Wl,--gc-sections', '-Wl,--version-script=' + exports]
endif
# A cross file may name the folder of the target's Python.h.
python_include = meson.get_external_property('python_include', python.get_path('include'))
python_headers = declare_dependency(compile_args: ['-isystem', python_include])

# Each source is translated once; its builds differ only in their flags and their symbols' names.
source = custom_target(input: 'library/build.pyx', output: 'build.c', depfile: 'build.c.dep',
                       command: [cython, 'build'])
compiled = []
listed = ''
foreach name, isa_args : builds
  listed += f'BUILD(@name@)'
  compiled += static_library(
    name, source, pic: true, include_directories: headers, dependencies: python_headers,
    c_args: library_args + isa_args + [f'-Dfill_build=fill_@name@', f'-DPyInit_build=unused_@name@',
                                       f'-D__pyx_module_is_main_build=unused_flag_@name@'])
endforeach
library = shared_library(
  'ldisr',
  custom_target(input: 'library/library.pyx', output: 'entry.c', depfile: 'entry.c.dep',
                command: [cython, 'entry']),
  c_args: library_args + [f'-DBUILDS=@listed@', f'-DDATA_FOLDER="@to_data@"'],
  include_directories: headers, dependencies: [python_headers, libraries], link_whole: compiled,
  link_args: link_args, link_depends: exports, install: true, install_dir: folder)

foreach name, subfolder : {'ldisr.pc': 'pkgconfig', 'ldisr-config.cmake': 'cmake/ldisr'}
  configure_file(input: 'library' / name + '.in', output: name, format: 'cmake@',
                 configuration: {'VERSION': version, 'INCLUDE': to_header},
                 install_dir: folder / subfolder, install_tag: 'runtime')
endforeach

if host_machine.system() != 'windows'
  subdir('frei0r-1')
endif

# Python's modules. They call libldisr, so one build of each serves every instruction set.

if not get_option('python_package')
  subdir_done()
endif
numpy_include = run_command(python, '-c', 'import numpy; print(numpy.get_include())',
                            check: true).stdout().strip()
c_args += ['-DNPY_NO_DEPRECATED_API=NPY_1_7_API_VERSION', '-isystem', numpy_include]
c_args += ['-DLIBRARY_NAME="@0@"'.format(fs.name(library.full_path()))]

foreach binding : ['library', 'checks', 'kernels', 'networks', 'faces', 'lighting', 'portraits',
                   'measuring', 'recognition', 'tracking', 'live', 'capi']
  source = custom_target(
    input: 'bindings' / binding + '.pyx', output: binding + '.c', depfile: binding + '.c.dep',
    command: [cython, 'ldisr._core.' + binding])
  python.extension_module(binding, source, c_args: c_args, include_directories: headers,
                          dependencies: libraries, install: true, subdir: 'ldisr/_core')
endforeach
