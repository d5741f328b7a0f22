import { inspect } from 'node:util';
import type { TableDefinition } from '@red/core';
import type { Output } from './output.js';
import type { Format } from './print-listing.js';

/** A value as JavaScript writes it, on one line. `inspect` quotes and escapes every name. */
export function literal(value: unknown): string {
  return inspect(value, {
    depth: null,
    maxArrayLength: null,
    maxStringLength: null,
    breakLength: Number.POSITIVE_INFINITY,
    compact: true,
  });
}

/** Prints one definition as TypeScript, or as the JSON that `defineTable` takes. */
export async function printDefinition(
  output: Output,
  format: Format,
  definition: TableDefinition,
): Promise<void> {
  await output.writeExact(
    format === 'json' ? `${JSON.stringify(definition, null, 2)}\n` : definitionsModule([definition]),
  );
}

/** A TypeScript module that exports these definitions, by their names, as `tables`. */
export function definitionsModule(definitions: readonly TableDefinition[]): string {
  const property = (name: string, value: string): string =>
    `${/^[a-z_]\w*$/i.test(name) ? name : literal(name)}: ${value},`;
  const lines = definitions.flatMap(({ columns, references, ...settings }) => {
    const block = (name: string, entries: object): string[] => [
      `    ${name}: {`,
      ...Object.entries(entries).map(([each, value]) => `      ${property(each, literal(value))}`),
      '    },',
    ];
    return [
      `  ${property(settings.name, 'defineTable({').slice(0, -1)}`,
      ...Object.entries(settings).map(([name, value]) => `    ${property(name, literal(value))}`),
      ...block('columns', columns),
      ...(references ? block('references', references) : []),
      '  }),',
    ];
  });
  return ["import { defineTable } from '@red/core';", '', 'export const tables = {', ...lines, '};', ''].join(
    '\n',
  );
}
