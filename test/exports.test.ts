import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import ts from 'typescript';
import { describe, expect, test } from 'vitest';
import { root } from './support/child-process.js';
import { manualPages } from './support/manual-pages.js';

const text = (...path) => readFileSync(join(root, ...path), 'utf8');
const packages = readdirSync(join(root, 'packages'));

const entries = packages.flatMap((name) =>
  Object.keys(JSON.parse(text('packages', name, 'package.json')).exports)
    .filter((subpath) => subpath !== './package.json' && subpath !== './internal')
    .map((subpath) => `@red/${name}${subpath.slice(1)}`),
);

function fileOf(specifier, importer = '') {
  const [, name, subpath] = /^@red\/([^/]+)(.*)/.exec(specifier) ?? [];
  return name
    ? `packages/${name}/src${subpath}/index.ts`
    : join(dirname(importer), specifier.replace(/js$/, 'ts'));
}

// The files are only parsed, because a type checker would take seconds to start.
const parsed = new Map();
function statementsOf(file) {
  if (!parsed.has(file)) parsed.set(file, ts.createSourceFile(file, text(file), ts.ScriptTarget.Latest));
  return parsed.get(file).statements;
}

const reexportsOf = (file) =>
  statementsOf(file)
    .filter((statement) => ts.isExportDeclaration(statement) && statement.moduleSpecifier)
    .flatMap(({ exportClause, moduleSpecifier, isTypeOnly }) =>
      exportClause.elements.map((element) => ({
        name: element.name.text,
        original: (element.propertyName ?? element.name).text,
        from: moduleSpecifier.text,
        isType: isTypeOnly || element.isTypeOnly,
      })),
    );

function hasDocComment(file, name) {
  const reexport = reexportsOf(file).find((each) => each.name === name);
  if (reexport) return hasDocComment(fileOf(reexport.from, file), reexport.original);
  const declaration = statementsOf(file).find(
    (statement) => (statement.declarationList?.declarations[0] ?? statement).name?.text === name,
  );
  return Boolean(declaration?.jsDoc?.at(-1).comment);
}

const explanations = manualPages
  .filter((page) => !page.startsWith('docs/contributing/') && page !== 'docs/reference/exports.md')
  .map((page) => text(page))
  .join('\n');

describe.each(entries)('%s', (entry) => {
  const file = fileOf(entry);
  const exported = reexportsOf(file);
  // A name of another public entry is listed there.
  const own = exported.filter(({ from }) => !entries.includes(from));
  const names = (list) => list.map(({ name }) => name).sort();

  test('exports the names that docs/reference/exports.md lists, and no other', () => {
    const [, section = ''] = text('docs/reference/exports.md').split(`## \`${entry}\`\n`);
    const listed = section
      .split('\n## ')[0]
      .match(/^\|.*/gm)
      .join()
      .match(/(?<=`)\w+(?=`)/g);
    expect(statementsOf(file).filter((statement) => !statement.moduleSpecifier)).toEqual([]);
    expect(names(own)).toEqual(listed.sort());
  });

  test('exports only values that a page of the manual explains', () => {
    const isExplained = ({ name }) => new RegExp(`\`${name}\`|\\b${name}[()\`]`).test(explanations);
    expect(names(own.filter((each) => !each.isType && !isExplained(each)))).toEqual([]);
  });

  test('has a doc comment for each name', () => {
    expect(names(own.filter(({ name }) => !hasDocComment(file, name)))).toEqual([]);
  });

  test('is in the report of the public API', () => {
    expect(text('api/entries.d.ts')).toContain(`from '${entry}';`);
  });
});

test('the manual and the examples import nothing from /internal', () => {
  const files = [
    'README.md',
    ...packages.map((name) => `packages/${name}/README.md`),
    ...manualPages,
    ...readdirSync(join(root, 'examples'), { recursive: true })
      .filter((file) => file.endsWith('.ts'))
      .map((file) => `examples/${file}`),
  ];
  expect(files.filter((file) => /'@red\/[^']*\/internal'/.test(text(file)))).toEqual([]);
});
