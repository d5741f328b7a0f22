import { RedError, type Table, type ValueType } from '@red/core';
import { type Advice, advise, joinAdvice, remedy } from '@red/core/internal';
import { type MartProbe, rowFilter, type StoredMart } from '@red/historisation/internal';
import type { Mart } from './define-mart.js';

export function invalidMart(name: string, problems: readonly (string | Advice)[]): RedError {
  return new RedError(
    'INVALID_DEFINITION',
    advise`The definition of mart "${name}": ${joinAdvice(problems, '; ')}. Nothing was changed.`,
    { details: { problems: problems.map((problem) => advise`${problem}`.message) } },
  );
}

/** Checks a definition against what Postgres says about its SQL, and returns the mart as it is stored. */
export function describeMart(
  mart: Mart,
  text: string,
  probe: MartProbe,
  tables: readonly Table[],
): StoredMart {
  const { name, description, materialised, inline, key, rowsBy } = mart;
  const problems = [...columnProblems(mart, probe), ...subjectProblems(mart, probe, tables)];
  if (problems.length > 0) throw invalidMart(name, problems);
  const declared = new Map(Object.entries(mart.columns));
  const columns = probe.columns.map((column) => ({
    name: column.name,
    type: column.type as ValueType,
    ...(declared.get(column.name) ?? { personal: false, sensitive: true }),
  }));
  const subject = mart.subject
    ? { subject: mart.subject }
    : mart.subject === false && ({ impersonal: true } as const);
  return {
    name,
    description,
    sql: text,
    materialised,
    inline,
    columns,
    key,
    rowsBy,
    ...subject,
    reads: probe.reads,
  };
}

function* columnProblems({ columns, key, rowsBy }: Mart, probe: MartProbe): Generator<string> {
  if (probe.columns.length === 0) yield 'its SQL gives no column';
  for (const { name, typeName, type } of probe.columns) {
    if (!type) yield `the column "${name}" is ${typeName}; cast it to one of RED's types`;
  }
  for (const name of new Set([...Object.keys(columns), ...key, ...rowsBy])) {
    if (!probe.columns.some((column) => column.name === name)) yield `its SQL gives no column "${name}"`;
  }
  for (const name of new Set([...key, ...rowsBy])) {
    const type = probe.columns.find((column) => column.name === name)?.type;
    if (type && rowFilter(name, name, type).length === 0)
      yield `"${name}" is ${type}, by which no row is found`;
  }
}

function* subjectProblems(
  { subject, columns }: Mart,
  probe: MartProbe,
  tables: readonly Table[],
): Generator<string | Advice> {
  const setting = remedy.phrased('subject: { table, bsk }', remedy.setting('subject'));
  const needed = advise`so it needs ${setting}, the column that holds the bsk of that person`;
  const noSubject = remedy.setting('subject', false);
  if (subject) {
    if (!tables.some(({ name }) => name === subject.table))
      yield `its subject is of the table "${subject.table}", which the warehouse does not have`;
    if (!probe.columns.some(({ name, type }) => name === subject.bsk && type === 'bigint'))
      yield advise`its SQL must give the subject's bsk as the bigint column "${subject.bsk}", unless it has another subject or ${noSubject}`;
  } else if (Object.values(columns).some(({ personal }) => personal)) {
    yield advise`it has a personal column, ${needed}`;
  } else if (subject === undefined) {
    const { personal: [read] = [], opaque } = probe.reads;
    const reads = opaque ? `through ${opaque.join(', ')} it may read` : 'it reads';
    if (read)
      yield advise`${reads} the personal column "${read.column}" of "${read.source}", ${needed}, or ${noSubject} if no row is about one person`;
  }
}
