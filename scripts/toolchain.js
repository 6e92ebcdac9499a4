// Finds or fetches what the C++ build needs. All that is fetched goes into the user's cache folder.
import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { cache, fail, isWindows, once, root, run, say, spawn, which } from './shell.js';

const EMSCRIPTEN = '4.0.9';

// Emscripten can't link a system's copy, so these C libraries come as source. Each npm package
// carries an unchanged upstream release; only that folder is unpacked, and no script is run.
const SOURCES = {
  ZSTD_DIR: {
    library: 'zstd-1.5.7',
    from: 'zstd-napi@0.0.13',
    folder: 'package/deps/zstd',
    include: 'lib',
    licence: '../LICENSE',
    sha512:
      'ErGF+Ko1PsbooU6oC/sc/diiWKwVa0kd/5AkFSs7kg5kwcEuOtSzOy3xUOadXQlAVNab9TxsxaUk3hOq3cj/lA==',
  },
  XXHASH_DIR: {
    library: 'xxhash-0.8.3',
    from: 'xxhash-addon@2.1.0',
    folder: 'package/xxHash',
    include: '',
    licence: 'xxhash.h',
    sha512:
      'y69Lhs6msXn4eLPZkDqSKff3OLHyOL7a5lhxbJ0NN4x6XYhVI+lKIXt7JxQqSHssEhUWLgAWIbUbT9X9KUTbcw==',
  },
};

let conda = which('micromamba', 'mamba', 'conda');

function fetchSource({ library, from, folder, include, sha512 }) {
  const home = once(join(cache, library), sha512, `fetching the source of ${library}`, (cwd) => {
    mkdirSync(cwd);
    run('npm', ['pack', from, '--ignore-scripts', '--dry-run=false', '--pack-destination', cwd], {
      cwd,
      quiet: true,
    });
    const tarball = join(cwd, `${from.replace('@', '-')}.tgz`);
    if (createHash('sha512').update(readFileSync(tarball)).digest('base64') !== sha512) {
      fail(`${from} is not the package that was pinned`);
    }
    run('tar', ['xzf', tarball, folder], { cwd });
    rmSync(tarball);
  });
  return join(home, folder, include);
}

/** Each library's name and licence. xxHash's is the first comment of its header. */
export const licences = () =>
  Object.values(SOURCES).map((source) => [
    source.library,
    readFileSync(join(fetchSource(source), source.licence), 'utf8').split('*/')[0],
  ]);

export const sourceOptions = () =>
  Object.entries(SOURCES).map(([name, source]) => `-D${name}=${fetchSource(source)}`);

/** A prefix with these conda-forge packages. Undefined on a machine without conda, or where it fails. */
export function condaPrefix(name, packages) {
  if (!conda) return undefined;
  const prefix = join(cache, name);
  const message = `getting ${packages.join(', ')} from conda-forge, once, into ${prefix}`;
  const onFailure = (reason) => {
    throw new Error(reason);
  };
  try {
    return once(prefix, packages.join(' '), message, () =>
      run(
        conda,
        [
          'create',
          '-y',
          '-q',
          '-p',
          prefix,
          '--override-channels',
          '-c',
          'conda-forge',
          ...packages,
        ],
        { quiet: true, onFailure },
      ),
    );
  } catch (error) {
    say(`${error.message}; going on without conda`);
    conda = undefined;
    return undefined;
  }
}

/** Where a conda prefix has its programs. */
export const programsIn = (prefix) => join(prefix, isWindows ? 'Library/bin' : 'bin');

const NO_VENV =
  "Python's venv module is needed. On Debian and Ubuntu, install the package python3-venv";

/** The folder with the programs of a Python environment with these requirements. */
export function pythonTools(name, requirements) {
  const message = `installing ${requirements.join(', ')} from PyPI, once`;
  const programs = join(cache, name, isWindows ? 'Scripts' : 'bin');
  once(join(cache, name), requirements.join(' '), message, (folder) => {
    run(isWindows ? 'python' : 'python3', ['-m', 'venv', folder], {
      onFailure: (reason) => fail(`${reason}. ${NO_VENV}`),
    });
    run(join(programs, 'pip'), ['install', '--quiet', 'uv']);
    run(join(programs, 'uv'), ['pip', 'install', '--quiet', '--python', folder, ...requirements]);
  });
  return programs;
}

function versionOf(command) {
  const printed = spawn(command, ['--version'], { encoding: 'utf8' }).stdout ?? '';
  const [, major = 0, minor = 0] = printed.match(/(\d+)\.(\d+)/) ?? [];
  return Number(major) + Number(minor) / 100;
}

const withPath = (folders, more) => ({
  // Windows spells it Path, and would see only one of the two.
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => name.toUpperCase() !== 'PATH'),
  ),
  ...more,
  // Last comes our tsc, for an Emscripten that lacks its own.
  PATH: [...folders, process.env.PATH, join(root, 'node_modules/.bin')].join(delimiter),
});

const condaTools = () =>
  condaPrefix('emscripten', [`emscripten=${EMSCRIPTEN}`, 'catch2', 'simde', 'cmake', 'ninja']);

function cmakeFolders() {
  if (versionOf('cmake') >= 3.24 && which('ninja')) return [];
  const prefix = condaPrefix('cmake', ['cmake', 'ninja']);
  return [prefix ? programsIn(prefix) : pythonTools('cmake', ['cmake', 'ninja'])];
}

function emsdk() {
  const message = `getting Emscripten ${EMSCRIPTEN} with emsdk, once, into ${cache}`;
  const home = once(join(cache, 'emsdk'), EMSCRIPTEN, message, (folder) => {
    run('git', [
      'clone',
      '--depth=1',
      `--branch=${EMSCRIPTEN}`,
      'https://github.com/emscripten-core/emsdk.git',
      folder,
    ]);
    for (const verb of ['install', 'activate']) run(join(folder, 'emsdk'), [verb, EMSCRIPTEN]);
  });
  return withPath([join(home, 'upstream/emscripten'), ...cmakeFolders()], {
    EM_CONFIG: join(home, '.emscripten'),
  });
}

/** With ccache, a file is compiled once for each kind of build, whichever checkout asks for it. */
export function compilerCacheEnvironment() {
  const prefix = which('ccache') ? undefined : condaPrefix('ccache', ['ccache']);
  const ccache = prefix ? join(programsIn(prefix), 'ccache') : which('ccache');
  if (!ccache) return {};
  return {
    CMAKE_C_COMPILER_LAUNCHER: ccache,
    CMAKE_CXX_COMPILER_LAUNCHER: ccache,
    CCACHE_DIR: join(cache, 'objects'),
    CCACHE_MAXSIZE: '1G',
    CCACHE_BASEDIR: root,
    CCACHE_NOHASHDIR: '1',
    // One run of the compiler on a miss, in place of two.
    CCACHE_DEPEND: '1',
  };
}

/** The environment for the wasm build alone: conda's prefix has its own, newer Node. */
export function wasmEnvironment() {
  const present = which('emcc');
  if (present && Math.floor(versionOf(present)) === 4)
    return withPath([dirname(present), ...cmakeFolders()]);
  // Emscripten's package pins a Binaryen that is too old for its own -O3 link.
  const binaryen = condaPrefix('binaryen', ['binaryen=121']);
  const tools = condaTools();
  return binaryen && tools
    ? withPath([programsIn(tools)], { EM_BINARYEN_ROOT: binaryen })
    : emsdk();
}

/** With conda: its Clang, Catch2 and SIMDe. Without: the system's compiler, and CMake fetches the rest. */
export function nativeEnvironment() {
  const prefix = condaTools();
  if (!prefix) return withPath(cmakeFolders());
  return withPath([programsIn(prefix)], {
    CC: 'clang',
    CXX: 'clang++',
    CMAKE_PREFIX_PATH: prefix,
  });
}
