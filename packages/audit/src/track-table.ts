import { isDeepStrictEqual } from 'node:util';
import { type Database, sql } from '@red/core';
import { checkInput, identifierProblem, signalOption } from '@red/core/internal';
import { z } from 'zod';
import { grantHistoryToReaders } from './access/history-privileges.js';
import {
  fields as auditFields,
  defaultFieldNames,
  type FieldNames,
  type FieldOptions,
} from './model/field-names.js';
import { openAudit } from './open-audit.js';
import { adm } from './storage/names.js';
import { findOid, type TableName } from './storage/relation.js';
import { readTracked } from './storage/tracked-table.js';
import { applyTracking } from './tracking/apply-tracking.js';

/** The options of `trackTable`. */
export interface TrackOptions {
  /**
   * Adds and fills the six audit fields. On at first; later calls leave it as it is unless it is given. An object gives
   * fields other names, or leaves them out.
   *
   * @example { update_at: 'updated_at', create_batch_id: false }
   */
  readonly fields?: boolean | FieldOptions | undefined;
  /** Lets RED fill columns that have an audit field's name already, in place of the application. */
  readonly takeOverFields?: boolean | undefined;
  /** Keeps every earlier state. Its default is as for `fields`. */
  readonly history?: boolean | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** What RED keeps for a table. */
export interface TrackedTable {
  readonly table: string;
  readonly fields: boolean;
  /** The column of each audit field that is filled. Unset where all six have their default names, or none is filled. */
  readonly fieldNames: FieldNames | undefined;
  readonly history: boolean;
  /** The qualified name of its history table, if it has ever had one. */
  readonly historyTable: string | undefined;
}

const columnName = z.string().refine((name) => !identifierProblem(name), 'is no name for a column');
const fieldsSchema = z.partialRecord(z.enum(auditFields), z.union([columnName, z.literal(false)]).optional());

const optionsSchema = z
  .strictObject({
    fields: z.union([z.boolean(), fieldsSchema]).optional(),
    takeOverFields: z.boolean().optional(),
    history: z.boolean().optional(),
    signal: signalOption,
  })
  .refine(
    ({ fields, history }) => fields !== false || history !== false,
    'to have neither, use untrackTable()',
  );

/**
 * Keeps audit fields and history for a table that an application writes with any client. Safe to repeat.
 *
 * @example await trackTable(db, 'public.orders');
 */
export async function trackTable(
  db: Database,
  table: TableName,
  options: TrackOptions = {},
): Promise<TrackedTable> {
  const checked = checkInput(optionsSchema, options, 'The options of trackTable()');
  const { takeOverFields, history, signal } = checked;
  const [fields, fieldOptions] =
    typeof checked.fields === 'object' ? [true, checked.fields] : [checked.fields];
  const database = await openAudit(db);
  const { relation } = await database.transaction(
    async (tx) => {
      const oid = await findOid(tx, table);
      const known = await readTracked(tx, oid);
      // An unset option keeps its value. It is on for an untracked table, and where the other one is turned off.
      const keeps = (wasOn: boolean | undefined, other: boolean | undefined): boolean =>
        !(known?.hasFields || known?.hasHistory) || other === false || wasOn === true;
      const hasFields = fields ?? keeps(known?.hasFields, history);
      const hasHistory = history ?? keeps(known?.hasHistory, fields);
      const applied = await applyTracking(tx, oid, { hasFields, hasHistory, fieldOptions, takeOverFields });
      await grantHistoryToReaders(tx, applied.tracked);
      return applied;
    },
    { signal, restartable: true },
  );
  return (await trackedTables(db)).find((tracked) => tracked.table === relation.label) as TrackedTable;
}

/** Removes the triggers. The audit fields and the history stay, and the past can still be read. */
export async function untrackTable(
  db: Database,
  table: TableName,
  options: Pick<TrackOptions, 'signal'> = {},
): Promise<void> {
  const schema = z.strictObject({ signal: signalOption });
  const { signal } = checkInput(schema, options, 'The options of untrackTable()');
  await (await openAudit(db)).transaction(
    async (tx) => {
      const oid = await findOid(tx, table);
      if (await readTracked(tx, oid)) await applyTracking(tx, oid, { hasFields: false, hasHistory: false });
    },
    { signal, restartable: true },
  );
}

/** The existing tables that are or were tracked, by name. */
export async function trackedTables(db: Database): Promise<TrackedTable[]> {
  const database = await openAudit(db);
  const rows = await database.transaction((tx) =>
    tx.query(sql`
      select relation, has_fields, field_names, has_history,
             quote_ident(${database.schema('history')}) || '.' || quote_ident(history_name) as history
      from ${adm(database, 'tracked_table')}
      where exists (select from pg_class where oid = relation)
      order by relation::text collate "C"`),
  );
  return rows.map((row) => ({
    table: row.relation as string,
    fields: row.has_fields === 't',
    fieldNames: row.has_fields === 't' ? unlessDefault(JSON.parse(row.field_names as string)) : undefined,
    history: row.has_history === 't',
    historyTable: row.history ?? undefined,
  }));
}

function unlessDefault(names: FieldNames): FieldNames | undefined {
  return isDeepStrictEqual(names, defaultFieldNames) ? undefined : names;
}
