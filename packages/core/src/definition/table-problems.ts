import { limits } from '../limits.js';
import { identifierProblem } from '../sql/quoting.js';
import { formatTypeProblem } from '../values/column-format.js';
import { checkedColumns, checkProblems } from './check-problems.js';
import { foldName, tableSuffixes, technicalColumns } from './reserved-names.js';
import type { Column, Table, TableIndex } from './table.js';

/** Lists the problems of a definition that has passed the schema: those between its parts, and reserved names. */
export function* tableProblems(table: Table): Generator<string> {
  if (table.columns.length + table.computed.length > limits.columns) {
    // The other checks compare columns in pairs.
    yield `it has more than ${limits.columns} columns`;
    return;
  }
  yield* nameProblems(table);
  if (table.events && table.validity) yield 'events cannot bring their own validity';

  const declared = new Set(table.columns.map(({ name }) => name));
  function* listProblems(list: string, names: readonly string[]): Generator<string> {
    for (const name of names) if (!declared.has(name)) yield `${list} names "${name}", which is not a column`;
    for (const name of repeated(names)) yield `${list} names "${name}" twice`;
  }
  // `customer_id.region` filters through the reference `customer_id`.
  const isOwn = (path: string): boolean => !table.references.some(({ name }) => path.startsWith(`${name}.`));
  yield* listProblems('key', table.key);
  yield* listProblems('rowsBy', table.rowsBy.filter(isOwn));
  for (const { name, columns } of table.references) yield* listProblems(`reference "${name}"`, columns);
  for (const { name, columns = [] } of table.domains) {
    const delivered = columns.map((column) => column.name);
    yield* listProblems(`domain "${name}"`, delivered);
  }
  for (const [number, index] of (table.indexes ?? []).entries()) {
    const label = `index ${number + 1}`;
    yield* listProblems(label, columnsIn(index));
    for (const problem of indexProblems(index, table)) yield `${label} ${problem}`;
  }
  for (const check of table.checks ?? []) {
    const label = `check "${check.name}"`;
    yield* listProblems(label, checkedColumns(check));
    for (const problem of checkProblems(check, table)) yield `${label} ${problem}`;
  }
  for (const name of repeated(table.references.map((reference) => reference.name))) {
    yield `two references are named "${name}"`;
  }
  for (const column of table.columns) {
    for (const problem of columnProblems(column, table)) yield `column "${column.name}" ${problem}`;
  }
}

function* nameProblems(table: Table): Generator<string> {
  const problem = identifierProblem(table.name, Math.max(...tableSuffixes.map((suffix) => suffix.length)));
  if (problem) yield `its name ${problem}`;
  const suffix = tableSuffixes.find((candidate) => table.name.endsWith(candidate));
  if (suffix) yield `its name ends in "${suffix}", which RED adds to name the objects of another table`;

  const exposed = [
    ...table.columns.filter(({ hidden }) => !hidden).map(({ exposeAs }) => exposeAs),
    ...table.computed.map(({ name }) => name),
  ];
  for (const name of new Set([...table.columns.map((column) => column.name), ...exposed])) {
    const reserved = technicalColumns.includes(name) || name === '__proto__';
    const reason = reserved ? 'is reserved; name it differently and use `from`' : identifierProblem(name);
    if (reason) yield `the column name "${name}" ${reason}`;
  }
  for (const { name } of [...table.domains, ...table.references]) {
    const labelProblem = identifierProblem(name);
    if (labelProblem) yield `the name "${name}" ${labelProblem}`;
  }
  for (const name of repeated(exposed)) yield `two columns would be named "${name}" in the views`;
  for (const name of repeated(table.columns.map((column) => foldName(column.name)))) {
    yield `two columns are named "${name}", apart from case and outer spaces`;
  }
  for (const name of repeated(table.columns.flatMap(({ from }) => [...new Set(from.map(foldName))]))) {
    yield `two columns come from "${name}"`;
  }
}

function* columnProblems(column: Column, table: Table): Generator<string> {
  if (table.key.includes(column.name)) {
    if (['json', 'double', 'geometry'].includes(column.type))
      yield `is ${column.type}, which cannot be in a key`;
    if (!column.tracked || column.retired) yield 'is in the key, so it can be neither untracked nor retired';
    if (column.optional && !column.nullable)
      yield 'is in the key, so it can be optional only if it is nullable';
    if (table.keyIsPublic && (column.personal || column.sensitive || column.hidden))
      yield 'is in a public key, so it cannot be personal, sensitive or hidden';
    if (column.nullable && table.key.length === 1) yield 'is the whole key, so it cannot be nullable';
  }
  if (column.required && (column.optional || column.nullable || column.retired)) {
    yield 'is required, so it cannot be optional, nullable or retired';
  }
  if (column.onInvalid && (column.required || table.key.includes(column.name)))
    yield 'is required or in the key, so it cannot store NULL for a bad value';
  const unfitFormat = column.format && formatTypeProblem(column.format, column.type);
  if (unfitFormat) yield unfitFormat;
  if (column.codes && column.type !== 'text') yield 'holds codes, so it must be text';
  if (table.columns.some(({ name }) => name === column.renamedFrom)) {
    yield `is renamed from "${column.renamedFrom}", which is still declared`;
  }
}

function columnsIn({ where, orderBy, search }: TableIndex): string[] {
  return [...where, ...orderBy.map(({ column }) => column), ...search];
}

function* indexProblems(index: TableIndex, table: Table): Generator<string> {
  const names = columnsIn(index);
  const isSearch = index.search.length > 0;
  if (names.length === 0) yield 'names no column';
  if (isSearch && names.length > index.search.length) yield 'has search, so it cannot have where or orderBy';
  if (names.length + (isSearch ? 0 : table.key.length) > limits.indexColumns)
    yield `has more than ${limits.indexColumns} columns, with those of the key`;
  for (const { name, type } of table.columns.filter((column) => names.includes(column.name))) {
    if (isSearch ? type !== 'text' : type === 'json' || type === 'geometry')
      yield `names "${name}", which is ${type} and cannot be ${isSearch ? 'searched' : 'sorted'}`;
  }
}

function repeated(names: readonly string[]): Set<string> {
  const seen = new Set<string>();
  return new Set(names.filter((name) => seen.size === seen.add(name).size));
}
