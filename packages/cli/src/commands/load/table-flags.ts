import { isDeepStrictEqual } from 'node:util';
import type { Column, Table, TableCheck, TableIndex, ValueType } from '@red/core';
import { codecs, foldName, formatTypeProblem, isTimeZone } from '@red/core/internal';
import { type Assignment, splitList } from '../../flag-values.js';
import { describeNames } from '../../output/describe-values.js';
import { flagOf, shellWord } from '../../output/remedy-wording.js';
import { usageError } from '../../session/explain-error.js';
import { columnNamed, findColumn } from '../../session/find-table.js';

type Names = readonly string[];

/** The flags that define a table. */
export interface TableFlags
  extends Partial<
      Pick<
        Table,
        | 'businessTime'
        | 'events'
        | 'keyIsPublic'
        | 'keyIgnoresCase'
        | 'description'
        | 'dataset'
        | 'stage'
        | 'stagingDays'
        | 'distributed'
      >
    >,
    Partial<Record<keyof typeof columnMarks | 'key' | 'rowsBy' | 'validity', Names>>,
    Partial<Record<'unique' | 'requireParent' | 'index' | 'searchIndex', Names>>,
    Partial<
      Record<
        'type' | 'from' | 'codes' | 'exposeAs' | 'columnDescription' | 'computed' | 'references',
        readonly Assignment[]
      >
    >,
    NonNullable<Table['hold']> {
  readonly table?: string | undefined;
  readonly infer?: boolean;
  readonly tableTimeZone?: string;
  readonly validityEnd?: 'inclusive' | 'exclusive';
  readonly domain?: string;
  readonly addDomain?: boolean;
  readonly deleted?: Assignment;
  readonly dateColumn?: string;
  readonly sequenceColumn?: string;
}

/** What one flag says of a table. Applied to a table that has it already, it gives an equal table. */
export interface TableSetting {
  /** The flag as it is written, such as `--personal name`. */
  readonly words: string;
  /** A stored table takes it too, since it changes neither its history nor what readers see. */
  readonly changesStored: boolean;
  /** It changes what readers see, so a stored table takes it only from `red alter`. */
  readonly protects?: boolean;
  apply(table: Table): Table;
}

const columnMarks = {
  personal: { personal: true },
  sensitive: { sensitive: true },
  hidden: { hidden: true },
  required: { required: true },
  nullable: { nullable: true },
  untracked: { tracked: false },
  optional: { optional: true },
  nullIfInvalid: { onInvalid: 'null' },
} as const satisfies Record<string, Partial<Column>>;

const flagsForStored = [
  ...['from', 'optional', 'nullIfInvalid', 'references', 'unique', 'requireParent', 'index', 'searchIndex'],
  ...['maxEnded', 'maxRejected', 'allowEmpty', 'learn', 'description', 'columnDescription'],
];

const protectingFlags = ['personal', 'sensitive', 'hidden', 'rowsBy'];

function setting(name: keyof TableFlags, value: unknown, apply: TableSetting['apply']): TableSetting {
  const flag = flagOf(name);
  const words =
    typeof value === 'boolean'
      ? flag.replace('--', value ? '--' : '--no-')
      : `${flag} ${shellWord(String(value))}`;
  return {
    words,
    changesStored: flagsForStored.includes(name),
    protects: protectingFlags.includes(name),
    apply,
  };
}

/** All that the flags say of a table, apart from its key and its domain. Later settings may build on earlier ones. */
export function* settingsOf(flags: TableFlags): Generator<TableSetting> {
  yield* columnSettings(flags);
  yield* tableSettings(flags);
  yield* listSettings(flags);
}

function withColumn(table: Table, given: string, change: (column: Column) => Partial<Column>): Table {
  const name = findColumn(table, given);
  return {
    ...table,
    columns: table.columns.map((each) => (each.name === name ? { ...each, ...change(each) } : each)),
  };
}

/** Gives a column another type. A format that was meant for the old one goes. */
export function withType(table: Table, given: string, type: ValueType): Table {
  return withColumn(table, given, ({ format }) => ({
    type,
    ...(format && formatTypeProblem(format, type) && { format: undefined }),
  }));
}

function typeNamed(name: string): ValueType {
  if (Object.hasOwn(codecs, name)) return name as ValueType;
  throw usageError(
    `There is no type ${JSON.stringify(name)}. The types are: ${Object.keys(codecs).join(', ')}.`,
  );
}

function* columnSettings(flags: TableFlags): Generator<TableSetting> {
  for (const [column, name] of flags.from ?? []) {
    yield setting('from', `${column}=${name}`, (table) =>
      withColumn(table, column, ({ from }) => ({
        from: from.map(foldName).includes(foldName(name)) ? from : [...from, name],
      })),
    );
  }
  for (const [column, type] of flags.type ?? [])
    yield setting('type', `${column}=${type}`, (table) => withType(table, column, typeNamed(type)));
  const texts = [
    ['codes', 'codes'],
    ['exposeAs', 'exposeAs'],
    ['columnDescription', 'description'],
  ] as const;
  for (const [name, property] of texts) {
    for (const [column, value] of flags[name] ?? [])
      yield setting(name, `${column}=${value}`, (table) =>
        withColumn(table, column, () => ({ [property]: value })),
      );
  }
  for (const [name, mark] of Object.entries(columnMarks) as [keyof typeof columnMarks, Partial<Column>][]) {
    for (const column of flags[name] ?? [])
      yield setting(name, column, (table) => withColumn(table, column, () => mark));
  }
}

function* tableSettings(flags: TableFlags): Generator<TableSetting> {
  const asTheyAre = [
    'businessTime',
    'events',
    'keyIsPublic',
    'keyIgnoresCase',
    'description',
    'dataset',
    'stage',
    'stagingDays',
    'distributed',
  ] as const;
  for (const name of asTheyAre) {
    if (flags[name] !== undefined)
      yield setting(name, flags[name], (table) => ({ ...table, [name]: flags[name] }));
  }
  for (const name of ['maxEnded', 'maxRejected', 'allowEmpty', 'learn'] as const) {
    // Without --no-learn, the parser gives `learn: true`.
    if (flags[name] === undefined || (name === 'learn' && flags.learn)) continue;
    yield setting(name, flags[name], (table) => ({ ...table, hold: { ...table.hold, [name]: flags[name] } }));
  }
  const { tableTimeZone: timeZone, validity, validityEnd: end } = flags;
  if (timeZone !== undefined && !isTimeZone(timeZone))
    throw usageError('--table-time-zone takes a zone name such as Europe/Berlin.');
  if (timeZone !== undefined) yield setting('tableTimeZone', timeZone, (table) => ({ ...table, timeZone }));
  if (!validity && !end) return;
  const [from, to, ...more] = validity ?? [];
  if (!from || !to || more.length > 0 || !end) {
    throw usageError(
      '--validity takes two fields, as in first_day,last_day, and needs --validity-end inclusive or --validity-end exclusive.',
    );
  }
  const words = `--validity ${shellWord(`${from},${to}`)} --validity-end ${end}`;
  yield { words, changesStored: false, apply: (table) => ({ ...table, validity: { from, to, end } }) };
}

/** The list with this item, which replaces one of its name. */
function including<Item>(items: readonly Item[] = [], item: Item): readonly Item[] {
  const nameOf = (each: Item): unknown => Object(each).name;
  const place = items.findIndex((each) => isDeepStrictEqual(nameOf(each) ?? each, nameOf(item) ?? item));
  return place < 0 ? [...items, item] : items.with(place, item);
}

function* listSettings(flags: TableFlags): Generator<TableSetting> {
  const columnsIn = (table: Table, list: string): string[] =>
    splitList(list).map((name) => findColumn(table, name));

  for (const [names, parent] of flags.references ?? [])
    yield setting('references', `${names}=${parent}`, (table) =>
      withReference(table, columnsIn(table, names), parent),
    );
  for (const path of flags.rowsBy ?? []) {
    // A path such as buyer.region leads through a reference.
    const entry = (table: Table): string =>
      columnNamed(table, path) ??
      (table.references.some(({ name }) => path.startsWith(`${name}.`)) ? path : findColumn(table, path));
    yield setting('rowsBy', path, (table) => ({ ...table, rowsBy: including(table.rowsBy, entry(table)) }));
  }
  for (const [head, sql] of flags.computed ?? []) {
    const [, name, type] = /^(.+):(\w+)$/.exec(head) ?? [];
    if (!name || !type)
      throw usageError('--computed takes a name, a type and SQL, as in "net:numeric=price-tax".');
    const column = { name, type: typeNamed(type), sql, personal: false, sensitive: true };
    yield setting('computed', `${head}=${sql}`, (table) => ({
      ...table,
      computed: including(table.computed, column),
    }));
  }

  const withIndex = (table: Table, index: Partial<TableIndex>): Table => ({
    ...table,
    indexes: including(table.indexes, { where: [], orderBy: [], search: [], ...index }),
  });
  for (const list of flags.index ?? [])
    yield setting('index', list, (table) => withIndex(table, indexOn(table, list)));
  for (const list of flags.searchIndex ?? [])
    yield setting('searchIndex', list, (table) => withIndex(table, { search: columnsIn(table, list) }));

  for (const list of flags.unique ?? []) {
    yield setting('unique', list, (table) => {
      const columns = columnsIn(table, list);
      return withCheck(table, {
        name: `unique_${columns.join('_')}`,
        onFail: 'reject',
        kind: 'unique',
        columns,
      });
    });
  }
  for (const list of flags.requireParent ?? []) {
    yield setting('requireParent', list, (table) => {
      const columns = columnsIn(table, list);
      const reference = referenceOn(table, columns)?.name;
      if (reference === undefined)
        throw usageError(`--require-parent needs --references for ${describeNames(columns)}.`);
      return withCheck(table, {
        name: `parent_${reference}`,
        onFail: 'reject',
        kind: 'references',
        reference,
      });
    });
  }
}

/** A definition may have the same check under a name of its own. */
function withCheck(table: Table, check: TableCheck): Table {
  const isThere = table.checks?.some((each) => isDeepStrictEqual({ ...each, name: check.name }, check));
  return isThere ? table : { ...table, checks: including(table.checks, check) };
}

/** `region=,name,units:desc` filters on the region, and sorts by the others. */
function indexOn(table: Table, list: string): Partial<TableIndex> {
  const terms = splitList(list);
  return {
    where: terms.filter((term) => term.endsWith('=')).map((term) => findColumn(table, term.slice(0, -1))),
    orderBy: terms
      .filter((term) => !term.endsWith('='))
      .map((term) => ({
        column: findColumn(table, term.replace(/:(?:asc|desc)$/, '')),
        descending: term.endsWith(':desc'),
      })),
  };
}

function referenceOn({ references }: Table, columns: Names): Table['references'][number] | undefined {
  return references.find((each) => isDeepStrictEqual(each.columns, columns));
}

/** A reference of several columns is named like `order_line`. */
function withReference(table: Table, columns: Names, parent: string): Table {
  if (parent === '') throw usageError('--references needs the table after the sign, as in buyer=customer.');
  const present = table.references.filter((each) => isDeepStrictEqual(each.columns, columns));
  if (present.length === 0)
    return {
      ...table,
      references: [...table.references, { name: columns.join('_'), table: parent, columns }],
    };
  if (present.some((each) => each.table === parent)) return table;
  throw usageError(
    `In table "${table.name}", ${describeNames(columns)} refers to "${present[0]?.table}" already. Change it in red.config.ts.`,
  );
}
