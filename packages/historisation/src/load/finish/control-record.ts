import { isJoined } from '@red/core/internal';
import { actingUser } from '@red/registry/internal';
import type { ControlRecord, Counts } from '../../model/records/records.js';
import type { Target } from '../admit/open-targets.js';
import type { OpenLoad } from '../receive/open-load.js';

/** The run's row in the control table (CTL). `ended` keys were missing from it, and `reasons` were overridden by `force`. */
export async function controlRecordOf(
  { plan, extract, cursorReading, notes, run: { group } }: OpenLoad,
  { tx, layout, stores, run }: Target,
  counts: Counts,
  ended: number,
  reasons: readonly string[],
  lastStagedLine: number,
): Promise<ControlRecord> {
  const advanced = await cursorReading?.advance(stores, layout.table);
  return {
    run: run.id,
    group,
    mode: plan.mode,
    domain: plan.domain,
    date: plan.date,
    stamp: run.stamp,
    arrival: run.arrival,
    definitionVersion: layout.table.version,
    counts: { ...counts, deleted: counts.deleted + ended },
    missing: ended,
    staged: true,
    fileName: plan.source.fileName,
    reading: {
      header: extract.header,
      spelling: extract.valueFormat,
      transformed: plan.transform !== undefined,
      children: plan.children.length > 0 ? plan.children.map(({ list }) => list) : undefined,
      resumption: advanced?.resumption,
      completesFull: plan.completesFull || undefined,
      finalLineEnd: extract.hasFinalLineEnd?.(),
      changeLog: plan.changeLog,
      lastStagedLine: plan.changeLog ? lastStagedLine : undefined,
      memo: notes?.memo,
      truncations: notes?.truncations.size ? [...notes.truncations] : undefined,
      partial: plan.partial,
      dateColumn: plan.dateColumn,
      sequenceColumn: plan.sequenceColumn,
      deleted: plan.deleted,
    },
    cursor: advanced?.cursor,
    forced: reasons.join(', and ') || undefined,
    author: plan.labels.user ?? (isJoined(tx.db) ? await actingUser(tx) : undefined),
  };
}
