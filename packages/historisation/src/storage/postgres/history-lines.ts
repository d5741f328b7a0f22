import { nullField } from '@red/core';
import type { Claim, Evidence, Known, NewVersion, Version } from '../../timeline/key-history.js';
import { CopyText, type FieldReader } from './copy-lines.js';

// How versions and evidence are laid out for COPY. Each list of columns stands beside the code that depends on it.

export const knownColumns = 'tdate_from, opened_run, tdate_to, closed_run';

export function knownFields({ knownFrom, openedRun, knownTo, closedRun }: Known): string {
  return `${knownFrom}\t${openedRun}\t${knownTo}\t${closedRun ?? nullField}`;
}

export const versionColumns = 'bdate_from, bdate_to, stated_run, stated_line';

/** Lines for COPY. Most versions of a run start alike, and a first load writes millions, so that text is shared. */
export class VersionLines extends CopyText {
  #last: { leading: string; version: NewVersion; text: string } | undefined;

  /** `leading` is the fields between `bsk` and the version's own. */
  add(bsk: number, leading: string, version: NewVersion): void {
    const { from, to, statedRun, statedLine, row } = version;
    let last = this.#last;
    if (
      last?.leading !== leading ||
      last.version.from !== from ||
      last.version.to !== to ||
      last.version.statedRun !== statedRun
    ) {
      last = { leading, version, text: ['', leading, from, to, statedRun, ''].join('\t') };
      this.#last = last;
    }
    this.parts.push(bsk, last.text, statedLine ?? nullField, '\t');
    this.endLine(row);
  }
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
