import type { ParsedRecord, Problem } from '../../delivery/parsed-record.js';
import { withAbsence } from '../../model/timeline/full-runs.js';
import { absence, type IncomingStatement } from '../../model/timeline/key-history.js';
import type { Target } from '../admit/open-targets.js';
import type { LoadPlan } from '../plan/load-plan.js';
import { chooseCommitted, chooseEvents, chooseRecords, type Rejection } from './choose-records.js';
import type { GroupedRecords } from './group-by-key.js';

/** What a delivery states about one key. */
export interface KeyStatements {
  readonly bsk: number;
  /** In order of time, and never empty. */
  readonly statements: readonly IncomingStatement[];
}

export interface ClassifiedKey extends KeyStatements {
  readonly accepted: readonly ParsedRecord[];
  /** The statement of each accepted record. `statements` can also state absence, for the time between them. */
  readonly ofRecords: readonly IncomingStatement[];
}

export interface ClassifiedRecords {
  readonly keys: readonly ClassifiedKey[];
  readonly duplicates: readonly (readonly [record: ParsedRecord, acceptedInstead: readonly ParsedRecord[]])[];
  readonly rejected: readonly Rejection[];
}

/** Decides for each record whether it is accepted, a duplicate or rejected, and what that states about its key. */
export function classifyRecords(
  { byKey, keyless }: GroupedRecords,
  { completesFull, changeLog, isCommitLog }: Pick<LoadPlan, 'completesFull' | 'changeLog' | 'isCommitLog'>,
  { layout, run }: Pick<Target, 'layout' | 'run'>,
): ClassifiedRecords {
  const scope = completesFull ? layout.time.scope(run.date) : run.scope;
  const keys: ClassifiedKey[] = [];
  const duplicates: [ParsedRecord, readonly ParsedRecord[]][] = [];
  const rejected = keyless.map((record): Rejection => [record, record.problem as Problem]);

  const choose = isCommitLog ? chooseCommitted : changeLog ? chooseEvents : chooseRecords;
  for (const [bsk, records] of byKey) {
    const choice = choose(records, layout);
    const { accepted } = choice;
    for (const rejection of choice.rejected) rejected.push(rejection);
    if (accepted.length + choice.rejected.length < records.length) {
      const judged = new Set([...accepted, ...choice.rejected.map(([record]) => record)]);
      for (const record of records) if (!judged.has(record)) duplicates.push([record, accepted]);
    }
    if (accepted.length === 0) {
      // A full delivery must not end a key whose record it rejects.
      if (run.scope)
        keys.push({ bsk, statements: [absence(run.scope, run.date, 'silent')], accepted: [], ofRecords: [] });
      continue;
    }
    // In a full delivery, a sequence number only chooses among a key's records.
    const ofRecords = accepted.map(({ incoming }) =>
      scope && incoming?.sequence !== undefined
        ? { ...incoming, sequence: undefined }
        : (incoming as IncomingStatement),
    );
    const statements =
      scope && layout.ownValidity ? withAbsence(ofRecords, { scope, date: run.date }) : ofRecords;
    keys.push({ bsk, statements, accepted, ofRecords });
  }
  return { keys, duplicates, rejected };
}
