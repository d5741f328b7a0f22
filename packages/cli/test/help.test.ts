import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

/** The packages that loading a source file loads at once. Imports of types, and `import()`, do not count. */
function packagesLoadedBy(file) {
  const imports = readFileSync(file, 'utf8').matchAll(/^(?:import|export) (?!type )[^;]*? from '(.*)';$/gm);
  return [...imports].flatMap(([, specifier]) =>
    specifier.startsWith('.') ? packagesLoadedBy(new URL(specifier.replace(/js$/, 'ts'), file)) : specifier,
  );
}

test('help and usage errors load no package but the parser of arguments', () => {
  const loaded = packagesLoadedBy(new URL('../src/index.ts', import.meta.url));
  expect([...new Set(loaded)]).toEqual(['commander']);
});
