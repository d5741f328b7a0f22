import { readdirSync, readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join, relative, resolve } from 'node:path';
import type { Plugin } from 'esbuild';
import type { Format } from 'tsup';
import * as zod from 'zod';

// The build copies the used parts of some libraries, and of what those depend on, into RED's own files. Each copy works
// beside an application's own. Every other import stays an import.

/** Node takes about half a millisecond to import a file, and these have 160 files, of which RED needs little. */
const withManyFiles = [
  // A copy finds no SDK that uses an older minor version, so package.json allows only one.
  '@opentelemetry/api',
  'lossless-json',
  'p-limit',
  'zod',
];

/** These `require` modules of Node, which fails in a bundle that is an ES module. */
const onlyCommonJs = ['commander', 'pg-logical-replication', 'wkx', 'yauzl'];

/** Jest can neither `require` an ES module nor run `import()`. These are ES modules, except PGlite, which calls that. */
const notForJest = [
  '@electric-sql/pglite',
  'cli-truncate',
  'd3-scale',
  'hyparquet',
  'hyparquet-compressors',
  'hyparquet-writer',
  'postgres',
  'saxen',
  'string-width',
];

/** The plugins that put the copies into a package's build. They add the folder of each library to `copied`. */
export function inlineLibraries(name: string, format: Format, copied: Set<string>): Plugin[] {
  const libraries = [...withManyFiles, ...onlyCommonJs, ...(format === 'cjs' ? notForJest : [])];
  return [
    noteLibraries(copied),
    importBuiltIns,
    wkxOnFirstUse,
    wkxWithoutWarning,
    pgliteFindsItsEngine,
    ...(name === 'mirror' ? onlyPgoutput : []),
    // Only core has a copy of zod, which the others share. The command hands all of zod to the user's configuration.
    ...(name === 'cli' ? [] : [name === 'core' ? zodForAll : zodFromCore]),
    copyOnly(libraries.filter((library) => library !== 'zod' || name === 'core')),
  ];
}

/** The text that has to go with the copies of the libraries in these folders. */
export function licencesOf(folders: Iterable<string>): string {
  const texts = [...folders].map((folder) => {
    const read = (file: string): string => readFileSync(join(folder, file), 'utf8');
    const { name, version } = JSON.parse(read('package.json'));
    const files = readdirSync(folder).filter((file) => /^(?:(?:un)?licen[cs]e|notice)/i.test(file));
    if (files.length === 0) throw new Error(`The build copies ${name}, which has no licence file.`);
    return [`This build contains parts of ${name} ${version}.`, ...files.map(read)].join('\n\n');
  });
  return [...new Set(texts)].sort().join('\n\n');
}

/** The folder of the library that a file belongs to. The clone may itself lie in a folder named node_modules. */
const libraryFolder = (file: string): string | undefined =>
  /^.*node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/.exec(relative('.', file))?.[0];

function noteLibraries(copied: Set<string>): Plugin {
  return {
    name: 'note-libraries',
    setup(build) {
      build.onLoad({ filter: /node_modules/ }, ({ path }) => {
        const folder = libraryFolder(path);
        if (folder) copied.add(folder);
        return undefined;
      });
    },
  };
}

function copyOnly(libraries: readonly string[]): Plugin {
  return {
    name: 'copy-only',
    setup(build) {
      build.onResolve({ filter: /^@?\w[^:]*$/ }, ({ path, importer, kind }) => {
        const isListed = libraries.some((library) => `${path}/`.startsWith(`${library}/`));
        return kind === 'entry-point' || isListed || libraryFolder(importer) ? undefined : { external: true };
      });
    },
  };
}

/** Turns a library's `require` of a module of Node into an import. */
const importBuiltIns: Plugin = {
  name: 'import-built-ins',
  setup(build) {
    const namespace = 'built-in';
    build.onResolve({ filter: /^\w/ }, ({ path, kind }) =>
      kind === 'require-call' && isBuiltin(path)
        ? { path: path.replace(/^node:/, ''), namespace }
        : undefined,
    );
    build.onLoad({ filter: /./, namespace }, ({ path }) => ({
      contents: `import builtIn from 'node:${path}'; module.exports = builtIn;`,
    }));
  },
};

/** Replaces imports of `specifier` with a module of the given text, whose own imports are left as they are. */
function replaceModule(specifier: string, contents: () => string): Plugin {
  const namespace = `inlined-${specifier}`;
  return {
    name: namespace,
    setup(build) {
      build.onResolve({ filter: new RegExp(`^${specifier}$`) }, (from) =>
        from.namespace === namespace ? undefined : { path: specifier, namespace },
      );
      build.onLoad({ filter: /./, namespace }, () => ({ contents: contents(), resolveDir: '.' }));
    },
  };
}

/** The copy of wkx runs only when a geometry is read. */
const wkxOnFirstUse = replaceModule(
  'wkx',
  () => `export default { get Geometry() { return require('wkx').Geometry; } };`,
);

/** Node warns of `new Buffer` in a file that is outside node_modules, as a copy in a linked package or a bundle is. */
const wkxWithoutWarning: Plugin = {
  name: 'wkx-without-warning',
  setup(build) {
    build.onLoad({ filter: /wkx[\\/]lib[\\/]binarywriter\.js$/ }, ({ path }) => ({
      contents: readFileSync(path, 'utf8').replaceAll('new Buffer(', 'Buffer.alloc('),
    }));
  },
};

/** RED uses only the parser of pg-logical-replication, and not its connections, its values or its other plugins. */
const onlyPgoutput = [
  replaceModule('pg', () => 'export const types = { getTypeParser() {} };'),
  replaceModule('protobufjs', () => ''),
];

/** PGlite looks for its WebAssembly beside its own file, so the copy is told where the original is. */
const pgliteFindsItsEngine: Plugin = {
  name: 'pglite-finds-its-engine',
  setup(build) {
    replaceModule(
      'original-pglite',
      () => `import { createRequire } from 'node:module';
        import { pathToFileURL } from 'node:url';
        export const originalUrl = () => pathToFileURL(createRequire(import.meta.url).resolve('@electric-sql/pglite')).href;`,
    ).setup(build);
    build.onLoad({ filter: /pglite[\\/]dist[\\/][^\\/]*\.js$/ }, ({ path }) => {
      const code = readFileSync(path, 'utf8').replaceAll('import.meta.url', 'originalUrl()');
      // Emscripten's variable would hide the `require` that takes the place of `import()`.
      const renamed = code.includes('var require=') ? code.replace(/\brequire(?=[=(])/g, 'ownRequire') : code;
      return { contents: `import { originalUrl } from 'original-pglite'; ${renamed}` };
    });
  },
};

/** The members of `z` that any package's source names. */
function usedPartsOfZod(): string[] {
  const used = new Set<string | undefined>();
  for (const name of readdirSync('packages')) {
    const folder = join('packages', name, 'src');
    for (const file of readdirSync(folder, { recursive: true, encoding: 'utf8' })) {
      const text = file.endsWith('.ts') ? readFileSync(join(folder, file), 'utf8') : '';
      for (const [, part] of text.matchAll(/\bz\s*\.(\w+)/g)) used.add(part);
    }
  }
  return Object.keys(zod).filter((part) => used.has(part));
}

/** Gives core a `z` with only the used members, and adds it to the exports of `@red/core/internal`. */
const zodForAll: Plugin = {
  name: 'zod-for-all',
  setup(build) {
    replaceModule('zod', () => {
      const parts = usedPartsOfZod().map((part) => `${part}: zod.${part}`);
      return `import * as zod from 'zod'; export const z = { ${parts.join(', ')} };`;
    }).setup(build);
    const entry = resolve('packages/core/src/internal/index.ts');
    build.onLoad({ filter: /index\.ts$/ }, ({ path }) =>
      path === entry
        ? { contents: `${readFileSync(entry, 'utf8')}export { z } from 'zod';`, loader: 'ts' }
        : undefined,
    );
  },
};

const zodFromCore = replaceModule('zod', () => `export { z } from '@red/core/internal';`);
