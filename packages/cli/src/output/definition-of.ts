import { isDeepStrictEqual } from 'node:util';
import { type Column, defineTable, type Table, type TableDefinition } from '@red/core';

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

/** The shortest definition from which `defineTable` makes this table. */
export function definitionOf(table: Table): TableDefinition {
  const { name, key, columns, references, domains, computed, indexes, ...settings } = table;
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
    ...declared(parts, { references: {}, domains: {}, computed: {} }),
  } as TableDefinition;
}
