import { nullField } from '@red/core';
import type { Claim, Evidence, Known, NewVersion, Version } from '../../timeline/key-history.js';
import type { FieldReader } from './copy-lines.js';

// How versions and evidence are laid out for COPY. Each list of columns stands beside the code that depends on it.

export const knownColumns = 'tdate_from, opened_run, tdate_to, closed_run';

export function knownFields({ knownFrom, openedRun, knownTo, closedRun }: Known): string {
  return `${knownFrom}\t${openedRun}\t${knownTo}\t${closedRun ?? nullField}`;
}

export const versionColumns = 'bdate_from, bdate_to, stated_run, stated_line';

export function versionFields({ from, to, statedRun, statedLine, row }: NewVersion): string {
  return `${from}\t${to}\t${statedRun}\t${statedLine ?? nullField}\t${row}`;
}

export function readVersion(fields: FieldReader): Version {
  return {
    knownFrom: fields.text(),
    openedRun: fields.number(),
    knownTo: fields.text(),
    closedRun: fields.optionalNumber(),
    from: fields.text(),
    to: fields.text(),
    statedRun: fields.number(),
    statedLine: fields.optionalNumber(),
    row: fields.rest(),
  };
}

export const evidenceColumns = 'bdate_from, bdate_to, stated_kind, stated_date, stated_sequence, stated_line';

export function evidenceFields(
  { from, to, kind, date, sequence, line, row }: Claim,
  emptyRow: string,
): string {
  return `${from}\t${to}\t${kind}\t${date}\t${sequence ?? nullField}\t${line ?? nullField}\t${row ?? emptyRow}`;
}

export function readEvidence(fields: FieldReader): Evidence {
  const evidence = {
    knownFrom: fields.text(),
    openedRun: fields.number(),
    knownTo: fields.text(),
    closedRun: fields.optionalNumber(),
    from: fields.text(),
    to: fields.text(),
    kind: fields.text() as Claim['kind'],
    date: fields.text(),
    sequence: fields.optionalText(),
    line: fields.optionalNumber(),
    row: undefined as string | undefined,
  };
  if (evidence.kind === 'row') evidence.row = fields.rest();
  return evidence;
}
