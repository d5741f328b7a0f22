import { isDeepStrictEqual } from 'node:util';
import { type Column, defineTable, type Table, type TableCheck, type TableDefinition } from '@red/core';

const plain = defineTable({ name: 't', key: ['id'], columns: { id: 'text' } });

/** What a warehouse adds to a definition when it stores it. */
const storedOnly = [
  ...['version', 'shapes', 'calendarZone', '~turnedOff'],
  ...['id', 'undeclared', 'formerNames', 'everTracked', 'checked'],
];

/** The settings that differ from their defaults. */
function declared(settings: object, defaults: object): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(settings).filter(
      ([name, value]) =>
        value !== undefined &&
        !storedOnly.includes(name) &&
        !isDeepStrictEqual(value, Reflect.get(defaults, name)),
    ),
  );
}

function byName<Item extends { readonly name: string }>(
  items: readonly Item[],
  settingsOf: (item: Item) => unknown,
): Record<string, unknown> {
  return Object.fromEntries(items.map((item) => [item.name, settingsOf(item)]));
}

function checkDefinition({ name, onFail, ...check }: TableCheck): unknown {
  const { kind, ...settings } = check;
  const failing = declared({ onFail }, { onFail: kind === 'total' || kind === 'sql' ? 'hold' : 'reject' });
  if (check.kind === 'unique') return { unique: check.columns, ...failing };
  if (check.kind === 'references') return { references: check.reference, ...failing };
  if (check.kind !== 'total') return { ...settings, ...failing };
  const { column, min, max, maxChange } = check;
  return declared({ ...(column ? { sum: column } : { count: true }), min, max, maxChange, ...failing }, {});
}

/** The shortest definition from which `defineTable` makes this table. It lacks the rules, which are code. */
export function definitionOf(table: Table): TableDefinition {
  const { name, key, columns, references, domains, computed, indexes, checks = [], ...settings } = table;
  const inline = references.filter((each) => isDeepStrictEqual(each.columns, [each.name]));
  const named = references.filter((each) => !inline.includes(each));

  function columnDefinition({ name, type, from, ...column }: Column): unknown {
    const others = declared(
      {
        from: from.length === 1 ? from[0] : from,
        ...column,
        references: inline.find((each) => each.name === name)?.table,
      },
      { ...plain.columns[0], exposeAs: name },
    );
    return Object.keys(others).length > 0 ? { type, ...others } : type;
  }
  const parts = {
    references: byName(named, ({ table, columns }) => ({ table, columns })),
    domains: byName(domains, ({ columns }) =>
      columns ? { columns: byName(columns, ({ from }) => (from.length > 0 ? from : true)) } : {},
    ),
    computed: byName(computed, ({ name: _, ...each }) =>
      declared(each, { personal: false, sensitive: true }),
    ),
    checks: byName(
      checks.filter(({ kind }) => kind !== 'rule'),
      checkDefinition,
    ),
    indexes: indexes?.map(({ where, orderBy, search }) =>
      declared(
        { where, orderBy: orderBy.map((term) => (term.descending ? term : term.column)), search },
        { where: [], orderBy: [], search: [] },
      ),
    ),
  };
  return {
    name,
    key,
    ...declared(settings, plain),
    columns: byName(columns, columnDefinition),
    ...declared(parts, { references: {}, domains: {}, computed: {}, checks: {} }),
  } as TableDefinition;
}
