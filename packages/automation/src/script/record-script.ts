import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { allowLateAwait, insertsOfCopy, PendingCopies, type TextRow, withLiterals } from '@red/core/internal';
import { drawMaskSecret } from './draw-mask-secret.js';
import { inspectStatement, type QualifiedName, type StatementFacts } from './inspect-statement.js';
import { roleOf } from './relation-roles.js';
import { execute } from './script-text.js';
import { stateCheck } from './state-check.js';

/** What a script does in place of one thing that the plan did. A `statement` is in PL/pgSQL. */
export type ScriptPart =
  | { readonly statement: string }
  | { readonly lock: string; readonly shared: boolean; readonly isMarked: boolean }
  /** The arguments of `lockForChange`. */
  | { readonly gates: readonly string[]; readonly relations: readonly Fragment[] }
  /** A query that is needed only if one of these functions of RED's can write. */
  | { readonly statement: string; readonly calls: readonly QualifiedName[] }
  /** The plan has read rows of this relation, and so cannot be a script. */
  | { readonly needsRowsOf: QualifiedName };

export interface ScriptRecording {
  /** The same transaction, but all that is sent through it is recorded. */
  readonly tx: SqlTransaction;
  /** The parts since the last call. */
  take(): Promise<ScriptPart[]>;
}

export function recordScript(tx: SqlTransaction): ScriptRecording {
  const { db } = tx;
  const parts: (ScriptPart[] | Promise<ScriptPart[]>)[] = [];
  const later = (found: Promise<ScriptPart[]>): unknown => parts.push(allowLateAwait(found));
  const isAdm = (relation: QualifiedName | undefined, table: RegExp): boolean =>
    relation?.schema === db.schema('adm') && table.test(relation.name);
  const sequenceOf = (table: string): Fragment => db.name('adm', `${table}_id_seq`);
  /** The number that the plan's latest run got. */
  let run: string | undefined;

  /** Loads will have started other runs by then, so the script's run must go by the number that it draws itself. */
  function withOwnRun({ texts, values }: Fragment): Fragment {
    const drawn = sql`currval(${withLiterals(sequenceOf('run'))})`;
    return sql(texts, ...values.map((value) => (value === run ? drawn : value)));
  }

  function write<Row>(given: Fragment, facts: StatementFacts, send: () => Promise<Row[]>): Promise<Row[]> {
    if (isAdm(facts.insertsInto, /^access_grant$/)) {
      // Later statements have the grant's number. The script has checked that no other grant has been made since.
      const sequence = sequenceOf('access_grant');
      const rewind = ([state]: TextRow[]): Fragment =>
        sql`select setval(${withLiterals(sequence)}, ${state?.last_value as string}, ${state?.is_called as string})`;
      later(
        tx
          .query(sql`select last_value, is_called from ${sequence}`)
          .then((rows) => [{ statement: execute(rewind(rows)) }]),
      );
    }
    if (isAdm(facts.insertsInto, /^mask_secret$/)) {
      parts.push([{ statement: execute(drawMaskSecret(db)) }]);
      return send();
    }
    const statement = facts.relations.some((relation) => isAdm(relation, /^run(?:_log)?$/))
      ? withOwnRun(given)
      : given;
    parts.push([{ statement: execute(statement) }]);
    if (isAdm(facts.insertsInto, /^keys_/)) {
      // The numbers of new codes are the plan's. On a copy of the database, earlier plans may have used up more.
      const { name } = facts.insertsInto as QualifiedName;
      const [map, sequence] = [db.name('adm', name), db.name('adm', `${name}_seq`)];
      const catchUp = sql`
        select setval(${withLiterals(sequence)}, greatest(last_value, (select max(uid) from ${map}))) from ${sequence}`;
      parts.push([{ statement: execute(catchUp) }]);
    }
    if (!isAdm(facts.insertsInto, /^run_group$/)) return send();
    return allowLateAwait(
      send().then((rows) => {
        run = (rows[0] as TextRow | undefined)?.id ?? undefined;
        return rows;
      }),
    );
  }

  /** `hasRows` says whether the answer has any value. */
  function read<Answer>(
    query: Fragment,
    send: () => Promise<Answer>,
    hasRows: (answer: Answer) => boolean,
  ): Promise<Answer> {
    const { relations, functions: calls } = inspectStatement(query);
    const watched = relations.filter((relation) => roleOf(db, relation) !== 'settled');
    const data = watched.find((relation) => roleOf(db, relation) === 'data');
    const named = data ?? watched[0];
    // The digest is taken first. If a load commits between the two, the script refuses to run.
    if (named)
      later(
        stateCheck(tx, `the rows of ${named.schema}.${named.name}, on which this change depends`, query).then(
          (statement) => [{ statement }],
        ),
      );
    const answer = send();
    if (data) later(answer.then((rows) => (hasRows(rows) ? [{ needsRowsOf: data }] : [])));
    if (calls.length > 0) parts.push([{ statement: execute(query), calls }]);
    return answer;
  }

  const hasValue = (rows: readonly unknown[]): boolean =>
    rows.some((row) => Object.values(row as object).some((value) => value !== null));

  return {
    tx: {
      ...tx,
      query(statement) {
        const facts = inspectStatement(statement);
        const send = () => tx.query<never>(statement);
        return facts.writes || facts.hasEffects
          ? write(statement, facts, send)
          : read(statement, send, hasValue);
      },
      script(statements) {
        parts.push([{ statement: execute(statements) }]);
        return tx.script(statements);
      },
      lock(name, options) {
        parts.push([{ lock: name, shared: options?.shared ?? false, isMarked: !options?.waitOnly }]);
        return tx.lock(name, options);
      },
      lockForChange(gates, relations) {
        parts.push([{ gates, relations }, ...gates.map((lock) => ({ lock, shared: false, isMarked: true }))]);
        return tx.lockForChange(gates, relations);
      },
      copyIn(target, rows) {
        tx.copyIn(target, rows);
        const copies = new PendingCopies();
        copies.add(withLiterals(target), rows);
        const select = (query: Fragment) => tx.query<(string | null)[]>({ ...query, asLists: true });
        for (const { target: table, format, chunks } of copies.take())
          later(
            insertsOfCopy(select, table, format, chunks).then((inserts) =>
              inserts.map((insert) => ({ statement: execute(insert) })),
            ),
          );
      },
      copyOut: (query, format) =>
        read(
          query,
          () => tx.copyOut(query, format),
          () => true,
        ),
      copyOutInParts: (query, take) =>
        read(
          query,
          () => tx.copyOutInParts(query, take),
          () => true,
        ),
    },
    take: async () => (await Promise.all(parts.splice(0))).flat(),
  };
}
