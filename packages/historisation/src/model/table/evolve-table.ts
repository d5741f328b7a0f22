import { createHash } from 'node:crypto';
import { type BusinessDomain, type Column, RedError, type Table } from '@red/core';
import { type Advice, advise, canonicalJson, joinAdvice, remedy, tableProblems } from '@red/core/internal';
import { keptIndexes } from './declared-indexes.js';
import { keepDescriptions, withoutDescriptions } from './descriptions.js';
import { keptChecks } from './kept-checks.js';
import { keepProtection, mergedByName, successorOf } from './protection.js';
import { afterDrop, type StoredColumn, type StoredTable } from './stored-table.js';

export interface EvolveOptions {
  /** Undeclared columns that a source brings, and that the caller asked to add. */
  readonly extraColumns?: readonly string[];
  /** Lets the definition remove a protection by turning it off explicitly, and an index by leaving it out. A load never sets this. */
  readonly mayWeaken?: boolean;
  /** If unset, the stored zone stays. */
  readonly calendarZone?: string | undefined;
}

/** Nearly every write brings the same definition as the one before. Tables never change, so results can be kept. */
const lastMerges = new WeakMap<Table, { stored: StoredTable; next: StoredTable }>();
const knownShapes = new WeakMap<Table, string>();

/**
 * Merges a definition with the stored table. The result keeps the stored version number if nothing changes.
 *
 * A *shape* is a digest of a definition. The table remembers all its shapes, so that it can refuse an old script's.
 */
export function evolveTable(
  stored: StoredTable | undefined,
  given: Table | StoredTable,
  options: EvolveOptions = {},
): StoredTable {
  if (!stored || Object.values(options).some((option) => option !== undefined))
    return merge(stored, given, options);
  const last = lastMerges.get(given);
  if (last?.stored === stored) return last.next;
  const next = merge(stored, given, options);
  lastMerges.set(given, { stored, next });
  return next;
}

function merge(
  stored: StoredTable | undefined,
  given: Table | StoredTable,
  { extraColumns = [], mayWeaken = false, calendarZone = stored?.calendarZone }: EvolveOptions,
): StoredTable {
  const own: Table =
    'shapes' in given ? { ...given, columns: given.columns.filter((c) => !c.undeclared) } : given;
  const [previous, stated] = stored && own.revision > stored.revision ? stepBack(stored, own) : [stored, own];
  const kept = stored ? keepProtection(stored, stated, mayWeaken) : stated;
  const { '~turnedOff': _, ...declared } = kept;
  // A caller may pass a stored table. It counts as the definition that made it, which therefore does not become outdated.
  const statedShape = 'shapes' in given ? (given.shapes.at(-1) as string) : shapeOf(given);
  const shapes = stored?.shapes ?? [];
  const isAsStated = 'shapes' in given || kept === stated || statedShape === shapes.at(-1);
  const shape = isAsStated ? statedShape : shapeOf(declared);
  // Dropping a column that was added earlier leads to an old shape. That definition is not outdated.
  const fitsDrop =
    shapes.at(-1) === afterDrop &&
    stored?.columns.filter((c) => !c.undeclared).length === declared.columns.length;
  const seenBefore =
    !fitsDrop && [statedShape, shape].some((each) => each !== shapes.at(-1) && shapes.includes(each));
  if (stored && (seenBefore || declared.revision < stored.revision)) throw outdated(stored, stated);

  const idOf = (name: string): string => `${(stored?.version ?? 0) + 1}:${name}`;
  const columns = (previous?.columns ?? []).map((column) => {
    const successor = successorOf(column, declared);
    if (!successor) return column;
    // Going back renames a column without the definition saying so. The same definition must not differ next time.
    const { renamedFrom } = own.columns.find(({ name }) => name === successor.name) ?? successor;
    return storedColumn({ ...successor, renamedFrom }, column.id, column);
  });
  const taken = new Set(columns.map(({ name }) => name));
  for (const column of declared.columns)
    if (!taken.has(column.name)) columns.push(storedColumn(column, idOf(column.name)));
  for (const name of extraColumns) columns.push(undeclaredColumn(name, idOf(name)));

  const next: StoredTable = {
    ...declared,
    columns,
    domains: keptDomains(stored, declared),
    indexes: stored && !mayWeaken ? keptIndexes(stored, declared) : declared.indexes,
    checks: keptChecks(stored, declared, mayWeaken ? given['~turnedOff'] : []),
    hold: declared.hold ?? (mayWeaken ? undefined : stored?.hold),
    // A script that lacks the setting must not pull a cluster's history back onto one machine.
    distributed: declared.distributed || (stored?.distributed ?? false),
    calendarZone:
      declared.businessTime === 'date' && calendarZone !== declared.timeZone ? calendarZone : undefined,
    version: stored?.version ?? 0,
    shapes: shape === shapes.at(-1) ? shapes : [...shapes, shape],
  };
  const problems = [...(previous ? incompatibilities(previous, declared) : []), ...tableProblems(next)];
  if (problems.length > 0) {
    throw new RedError(
      'INCOMPATIBLE_CHANGE',
      advise`Table "${declared.name}" cannot take this definition: ${joinAdvice(problems, '; ')}. Nothing was changed.`,
      { details: { problems: problems.map((problem) => advise`${problem}`.message) } },
    );
  }
  const isUnchanged =
    stored && definitionText(withoutDescriptions(stored)) === definitionText(withoutDescriptions(next));
  const described = stored && !mayWeaken ? keepDescriptions(stored, next) : next;
  return isUnchanged ? described : { ...described, version: next.version + 1 };
}

/** The error advises a higher `revision` only if the definition would then be accepted, as far as that shows without its rows. */
function outdated(stored: StoredTable, declared: Table): RedError {
  const raised = remedy.setting('revision', stored.revision + 1);
  const obstacles = [...incompatibilities(...stepBack(stored, declared))];
  const advice =
    obstacles.length === 0
      ? advise`Use the newer one or, to go back on purpose, set ${raised}`
      : advise`Use the newer one. This one no longer fits: ${joinAdvice(obstacles, '; ')}`;
  return new RedError(
    'DEFINITION_OUTDATED',
    advise`Table "${declared.name}" has a newer definition (version ${stored.version}) than this process holds. Nothing was changed. ${advice}.`,
  );
}

/**
 * What it takes to go back to an earlier definition: columns that were renamed since get their old names again, and those
 * that were added are retired, so that their values stay.
 */
function stepBack(stored: StoredTable, given: Table): [StoredTable, Table] {
  const revisions = [1, ...stored.shapes.map((_, age) => stored.revision - age)];
  const isEarlier = revisions.some((revision) => stored.shapes.includes(shapeOf({ ...given, revision })));
  if (!isEarlier) return [stored, given];
  const added = stored.columns.filter((column) => !column.undeclared && !successorOf(column, given));
  const declared = given.columns.map((column) => {
    const renamed = added.find(({ formerNames }) => formerNames.includes(column.name));
    return renamed ? { ...column, renamedFrom: renamed.name } : column;
  });
  const earlier = { ...given, columns: declared };
  const columns = stored.columns.map((column) =>
    added.includes(column) && !successorOf(column, earlier)
      ? storedColumn({ ...column, retired: true }, column.id, column)
      : column,
  );
  return [{ ...stored, columns }, earlier];
}

/** The definition as it is stored. It lacks each `check` and `rule`, which are code. */
export function definitionText(table: StoredTable): string {
  const columns = table.columns.map(({ check: _, ...column }) => column);
  const checks = table.checks?.map((check) => ({ ...check, rule: undefined }));
  return canonicalJson({ ...table, columns, checks }) as string;
}

/** For a table that was changed without a definition. Definitions from before that change become outdated. */
export function withOwnShape(table: StoredTable): StoredTable {
  const { version, shapes, calendarZone, ...declared } = table;
  const shape = digestOf({ ...declared, columns: table.columns.filter(({ undeclared }) => !undeclared) });
  return shape === shapes.at(-1) ? table : { ...table, shapes: [...shapes, shape] };
}

function shapeOf(table: Table): string {
  const shape = knownShapes.get(table) ?? digestOf(withoutDescriptions(table));
  knownShapes.set(table, shape);
  return shape;
}

/** Leaves out how sources are read and held, and how rows are stored, so that two scripts may differ in those settings. */
function digestOf({ columns, validity, ...table }: Table): string {
  const {
    domains,
    indexes,
    hold,
    checks,
    stage,
    distributed,
    keyIsPublic,
    keyIgnoresCase,
    '~turnedOff': turnedOff,
    ...settings
  } = table;
  const described = columns.map(
    ({ name, type, tracked, personal, sensitive, codes, retired, hidden, exposeAs }) => [
      name,
      [type, tracked, personal, sensitive, codes, retired, hidden, exposeAs],
    ],
  );
  const shape = { ...settings, ownValidity: validity !== undefined, columns: Object.fromEntries(described) };
  const text = canonicalJson(shape) as string;
  return createHash('sha256').update(text).digest('hex').slice(0, 24);
}

/** A domain stays once it is stored, since the script of one feed need not know the others. */
function keptDomains(stored: StoredTable | undefined, declared: Table): BusinessDomain[] {
  const renamed = (name: string): string => successorOf({ name }, declared)?.name ?? name;
  const earlier = (stored?.domains ?? []).map(({ name, columns }) => ({
    name,
    columns: columns?.map((column) => ({ ...column, name: renamed(column.name) })),
  }));
  return mergedByName(earlier, declared.domains);
}

function storedColumn(column: Column, id: string, previous?: StoredColumn): StoredColumn {
  const tracked = column.tracked && !column.retired;
  const formerNames = previous?.formerNames ?? [];
  return {
    ...column,
    ...(column.check && { checked: true }),
    id,
    tracked,
    optional: column.optional || column.retired,
    undeclared: false,
    formerNames: previous && previous.name !== column.name ? [...formerNames, previous.name] : formerNames,
    everTracked: tracked || (previous?.everTracked ?? false),
  };
}

function undeclaredColumn(name: string, id: string): StoredColumn {
  const on = { optional: true, tracked: true, sensitive: true };
  const off = { required: false, nullable: false, personal: false, retired: false, hidden: false };
  const column: Column = { ...on, ...off, name, type: 'text', from: [], exposeAs: name };
  return { ...storedColumn(column, id), undeclared: true };
}

function* incompatibilities(stored: StoredTable, declared: Table): Generator<string | Advice> {
  const successors = new Map(stored.columns.map((column) => [column.name, successorOf(column, declared)]));
  const key = stored.key.map((name) => successors.get(name)?.name);
  const advice = 'load it under another name';
  if (JSON.stringify(key) !== JSON.stringify(declared.key))
    yield `its key is (${stored.key.join(', ')}); ${advice}`;
  const hasSameTime = stored.businessTime === declared.businessTime && stored.events === declared.events;
  if (!hasSameTime || !stored.validity !== !declared.validity)
    yield `businessTime, events and validity cannot change; ${advice}`;

  for (const column of stored.columns) {
    const { name } = column;
    const successor = successors.get(name);
    if (!successor) {
      if (column.undeclared || column.retired) continue;
      yield advise`the stored column "${name}" is not declared; declare it with ${remedy.setting('retired', true)}, or give its new name ${remedy.setting('renamedFrom')}`;
    } else if (successor.name !== name && successors.has(successor.name)) {
      yield `"${name}" cannot be renamed to "${successor.name}", which is stored too`;
    }
  }
}
