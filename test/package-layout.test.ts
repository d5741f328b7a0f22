import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import ts from 'typescript';
import { describe, expect, test } from 'vitest';
import { root } from './support/child-process.js';

/** A package imports only those before it. */
const order = [
  'core',
  'embedded',
  'connectors',
  'surrogate-keys',
  'registry',
  'audit',
  'historisation',
  'security-views',
  'gdpr',
  'mirror',
  'automation',
  'cli',
];

/** The build has a copy of all that it needs of these. To install one would bring `pg`, which is optional. */
const onlyCopied = { mirror: ['pg-logical-replication'] };

const text = (...path) => readFileSync(join(root, ...path), 'utf8');
const manifest = (name) => JSON.parse(text('packages', name, 'package.json'));
const packageOf = (specifier) => /^(?:@[^/]+\/)?[^/]+/.exec(specifier)[0];

function sourcesOf(name) {
  const src = join('packages', name, 'src');
  return readdirSync(join(root, src), { recursive: true })
    .filter((file) => file.endsWith('.ts'))
    .map((file) => join(src, file));
}

const importsOf = (name) =>
  sourcesOf(name).flatMap((file) =>
    ts.preProcessFile(text(file)).importedFiles.map(({ fileName: specifier }) => ({ file, specifier })),
  );

test('every package has its place in the order', () => {
  expect(readdirSync(join(root, 'packages')).sort()).toEqual(order.toSorted());
});

describe.each(order)('@red/%s', (name) => {
  const { dependencies, peerDependencies = {}, peerDependenciesMeta, version } = manifest(name);
  const declared = [...Object.keys({ ...dependencies, ...peerDependencies }), ...(onlyCopied[name] ?? [])];
  const imports = importsOf(name);
  const named = imports.filter(({ specifier }) => !/^(?:\.|node:)/.test(specifier));

  test('imports what it declares, and declares what it imports', () => {
    expect(named.filter(({ specifier }) => !declared.includes(packageOf(specifier)))).toEqual([]);
    expect(declared.filter((each) => !named.some(({ specifier }) => packageOf(specifier) === each))).toEqual(
      [],
    );
  });

  test('depends only on packages before it, at its own version', () => {
    const before = order.slice(0, order.indexOf(name)).map((each) => [`@red/${each}`, version]);
    const own = Object.entries(peerDependencies).filter(([each]) => each.startsWith('@red/'));
    expect(before).toEqual(expect.arrayContaining(own));
  });

  // A package manager would fetch any other kind of dependency from a registry, where @red is not RED's.
  test('names the other packages as optional peers', () => {
    const own = declared.filter((each) => each.startsWith('@red/'));
    expect(own.filter((each) => each in dependencies || !peerDependenciesMeta[each]?.optional)).toEqual([]);
  });

  test('reaches other packages only through what they export', () => {
    const strays = imports.filter(({ file, specifier }) => {
      if (specifier.startsWith('.'))
        return !join(dirname(file), specifier).startsWith(join('packages', name) + sep);
      const [, other, subpath] = /^@red\/([^/]+)(.*)/.exec(specifier) ?? [];
      return other && !(`.${subpath}` in manifest(other).exports);
    });
    expect(strays).toEqual([]);
  });

  test("has the project's licence", () => {
    expect(text('packages', name, 'LICENSE')).toBe(text('LICENSE'));
  });
});

test('isDate, isError, dateOption and deepCopy stand in for what goes wrong in Jest', () => {
  const boundToRealm = /instanceof (?:Date|Error)\b|z\.date\(|structuredClone\(/;
  const files = order.flatMap(sourcesOf).filter((file) => boundToRealm.test(text(file)));
  expect(files).toEqual([join('packages/core/src/across-realms.ts')]);
});

// An install from git brings the root package alone, and npm does not install what its linked folders need.
test('the root package depends on every workspace, and on all that those depend on', () => {
  const needed = order.flatMap((name) => [
    [`@red/${name}`, `file:packages/${name}`],
    ...Object.entries(manifest(name).dependencies),
  ]);
  const lines = (entries) => [...new Set(entries.map((entry) => entry.join(' ')))].sort();
  expect(lines(Object.entries(JSON.parse(text('package.json')).dependencies))).toEqual(lines(needed));
});

test.each([
  'postgres',
  '@electric-sql/pglite',
  '@streamparser/json',
  'hyparquet',
  'hyparquet-writer',
  'pg-logical-replication',
])('%s, whose private parts RED uses, is pinned to one version', (dependency) => {
  const ranges = order
    .map(manifest)
    .flatMap((each) => each.dependencies[dependency] ?? each.devDependencies?.[dependency] ?? []);
  expect([...new Set(ranges)]).toEqual([expect.stringMatching(/^\d+\.\d+\.\d+$/)]);
});
