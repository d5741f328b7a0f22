import { namesOf, protectingNames } from './choices.js';
import { withAddedColumns } from './copied-columns.js';
import type { KnownTable, Origin } from './mirror-record.js';
import { labelOf, type SourceTable } from './source-table.js';

// Migrations rename, copy, swap and detach tables. This finds out which known table a new one comes from.

const without = (names: readonly string[], others: readonly string[]): string[] =>
  [...new Set(names)].filter((name) => !others.includes(name));

/** Carries what is known of each table over to its present description. */
export function withSources(known: readonly KnownTable[], sources: readonly SourceTable[]): KnownTable[] {
  const byOid = new Map(known.map((table) => [table.source.oid, table]));
  return sources.map((source) => {
    const before = byOid.get(source.oid);
    const table = before ? carriedOver(before, source) : { source, formerNames: [], formerColumnNames: {} };
    if (before && labelOf(before.source) === labelOf(source)) return table;
    const whole = before ? undefined : known.find((other) => source.oid in other.source.files);
    const displaced = known.find((other) => other !== before && isDisplacedBy(other, source));
    if (displaced) return inPlaceOf(displaced, table);
    return whole
      ? { ...table, origin: originIn(whole, 'partition'), protectedAs: protectingNames(whole, known) }
      : table;
  });
}

function carriedOver(before: KnownTable, source: SourceTable): KnownTable {
  const oldNames = new Map(before.source.columns.map(({ number, name }) => [number, name]));
  const columnNames = source.columns.map(({ number, name }) => {
    const earlier = [...(before.formerColumnNames[number] ?? []), oldNames.get(number) ?? name];
    return [number, without(earlier, [name])] as const;
  });
  const table = {
    ...before,
    source,
    formerNames: without([...before.formerNames, ...namesOf(before.source)], namesOf(source)),
    formerColumnNames: Object.fromEntries(columnNames.filter(([, names]) => names.length > 0)),
  };
  return withAddedColumns(table, before.source);
}

/** It had this name at the last look. Or it had it earlier, and the two are alike, as in a swap of two steps. */
function isDisplacedBy({ source, formerNames }: KnownTable, newcomer: SourceTable): boolean {
  const label = labelOf(newcomer);
  return labelOf(source) === label || (formerNames.includes(label) && areAlike(source, newcomer));
}

/** What was said of a table under its temporary name ends with that name, except what protects its columns. */
function inPlaceOf(displaced: KnownTable, table: KnownTable): KnownTable {
  const origin = displaced.target ? originIn(displaced, 'itself') : displaced.origin;
  const protectedAs = new Set(
    [table.formerNames, table.protectedAs ?? [], displaced.protectedAs ?? []].flat(),
  );
  const formerNames = without(displaced.formerNames, namesOf(table.source));
  return { ...table, formerNames, protectedAs: [...protectedAs], succeeds: displaced.target?.name, origin };
}

export function originIn({ source, target, origin }: KnownTable, kind: Origin['kind']): Origin {
  const hasColumns = target !== undefined && Object.keys(target.columns).length > 0;
  const unmirrored = source.columns.filter(
    ({ number, isGenerated }) => !isGenerated && target?.columns[number] === undefined,
  );
  const withheld = hasColumns ? unmirrored.map(({ name }) => name) : (origin?.withheld ?? []);
  return { kind, table: source.name, target: target?.name, withheld };
}

/** The second has the first's key, and three quarters of the columns of each are in the other. */
export function areAlike(first: SourceTable, second: SourceTable): boolean {
  const shared = first.columns.filter(({ name }) => second.columns.some((column) => column.name === name));
  const hasKey = first.key.every((number) => shared.some((column) => column.number === number));
  return hasKey && shared.length >= 0.75 * Math.max(first.columns.length, second.columns.length);
}

/** Marks the new tables that have the name and the shape of a protected one, such as `users_new` or `backup_users`. */
export function markCopies(
  tables: readonly KnownTable[],
  earlier: readonly KnownTable[],
  isProtected: (table: KnownTable) => boolean,
): KnownTable[] {
  const known = new Set(earlier.map(({ source }) => source.oid));
  return tables.map((table) => {
    const { source, origin } = table;
    if (known.has(source.oid) || origin || source.parents.length > 0) return table;
    const original = earlier.find(
      (other) =>
        labelOf(other.source) !== labelOf(source) &&
        source.name.toLowerCase().includes(other.source.name.toLowerCase()) &&
        areAlike(other.source, source) &&
        isProtected(other),
    );
    return original
      ? { ...table, origin: originIn(original, 'similar'), protectedAs: protectingNames(original, earlier) }
      : table;
  });
}
