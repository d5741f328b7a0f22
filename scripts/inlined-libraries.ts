import { readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Options } from 'tsup';
import * as zod from 'zod';

// Node takes about half a millisecond to import a file, and these libraries have 160 files, of which RED needs little.
// So the build copies the parts that it needs into RED's own files. Each works beside an application's own copy.

type Plugin = NonNullable<Options['esbuildPlugins']>[number];

const licenceFiles = {
  // A copy finds no SDK that uses an older minor version, so package.json allows only one.
  '@opentelemetry/api': 'LICENSE',
  'lossless-json': 'LICENSE.md',
  'p-limit': 'license',
  wkx: 'LICENSE.txt',
  'yocto-queue': 'license',
  zod: 'LICENSE',
};
type Library = keyof typeof licenceFiles;

/** The listed libraries that the package in a folder depends on, directly or through another of them. */
function librariesNeededBy(folder: string): Library[] {
  const { dependencies = {} } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  return (Object.keys(licenceFiles) as Library[])
    .filter((library) => library in dependencies)
    .flatMap((library) => [library, ...librariesNeededBy(join('node_modules', library))]);
}

/** The libraries of which a package's build has a copy. Only core has one of zod, which the other packages share. */
function librariesIn(name: string): Library[] {
  return librariesNeededBy(join('packages', name)).filter((library) => library !== 'zod' || name === 'core');
}

/** The text that has to go with a package's copies. Empty if it has none. */
export function inlinedLicences(name: string): string {
  return librariesIn(name)
    .map((library) => {
      const read = (file: string): string => readFileSync(join('node_modules', library, file), 'utf8');
      const { version } = JSON.parse(read('package.json'));
      return `This build contains parts of ${library} ${version}.\n\n${read(licenceFiles[library])}`;
    })
    .join('\n\n');
}

/** The settings that put the copies into a package's build. */
export function inlineLibraries(
  name: string,
): Pick<Options, 'noExternal' | 'esbuildPlugins' | 'esbuildOptions'> {
  // The command hands all of zod to the user's configuration.
  const sharesZod = name !== 'cli';
  return {
    noExternal: [...librariesIn(name), ...(sharesZod ? ['zod'] : []), /^util$/],
    esbuildPlugins: [utilForWkx, ...(sharesZod ? [name === 'core' ? zodForAll : zodFromCore] : [])],
    // An alias is resolved from the root, whatever a package has in its own node_modules.
    esbuildOptions: (options) => {
      options.alias = Object.fromEntries(librariesIn(name).map((library) => [library, library]));
    },
  };
}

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

/** wkx is CommonJS, and its `require('util')` would fail in an ES module. */
const utilForWkx = replaceModule('util', () => `export { inherits } from 'node:util';`);
