import { type MemoryTransaction, type SqlDatabase, sql } from '@red/core';
import { undoablePut } from '@red/core/internal';
import {
  asJson,
  asJsonBy,
  asName,
  asText,
  asUser,
  type Redactor,
  type TextKind,
  type TextPlace,
  withKind,
} from '@red/surrogate-keys/internal';
import {
  plainCodes,
  redactEntry,
  redactFile,
  redactLabels,
  redactParameters,
} from '../runs/model/redact-run.js';
import { runState } from '../runs/store/memory/run-state.js';
import { runTables } from '../runs/store/postgres/runs-format.js';

/** The columns of the run log in Postgres that can hold text about a person, each with its way of redaction. */
export function runPlaces(db: SqlDatabase, tables: readonly string[]): TextPlace[] {
  const { run, group, log, dataset } = runTables(db);
  const label = withKind('any', asText);
  return [
    {
      relation: run,
      about: sql`table_name = any(${tables}::text[])`,
      columns: {
        ...{ fact_family: label, parser_version: label, channel: label, checksum: label },
        user_name: asUser,
        parameters: asJsonBy(redactParameters),
      },
    },
    {
      relation: group,
      columns: { file_name: asName, file_target: (target, redactor) => redactor.name(target, 'shared') },
    },
    {
      relation: log,
      where: sql`code <> all(${plainCodes}::text[])`,
      about: sql`(select table_name = any(${tables}::text[]) from ${run} where id = stored.run)`,
      columns: { code: withKind('shared', asText), message: label, details: asJson },
    },
    { relation: dataset, columns: { description: withKind('shared', asText) } },
  ];
}

export function redactRunsInMemory(
  tx: MemoryTransaction,
  redactor: Redactor,
  tables: readonly string[],
): void {
  const { runs, log, datasets } = runState(tx.db);
  const kindOf = (run: number): TextKind =>
    tables.includes(runs.get(run)?.info.table ?? '') ? 'about' : 'any';
  for (const [id, stored] of runs) {
    const { file } = stored.info;
    const info = {
      ...redactLabels(stored.info, redactor, kindOf(id)),
      ...(file && { file: redactFile(file, redactor) }),
    };
    undoablePut(tx, runs, id, { ...stored, info });
  }
  for (const [index, entry] of log.entries()) {
    log[index] = redactEntry(entry, redactor, kindOf(entry.run));
    tx.onRollback(() => log.splice(index, 1, entry));
  }
  for (const [name, { description, tables }] of datasets)
    if (description)
      undoablePut(tx, datasets, name, { tables, description: redactor.text(description, 'shared') });
}
