import type { Redactor } from '@red/surrogate-keys/internal';
import type { ControlRecord, Reading } from '../records/records.js';

/**
 * Redacts the header, which is a person's record if the file had no header, and the memo, which may repeat a cursor.
 */
export function redactReading(reading: Reading, redactor: Redactor): Reading {
  const { header, resumption } = reading;
  const memo = resumption?.memo;
  return {
    ...reading,
    header: redactor.json(header, 'shared'),
    ...(resumption && {
      resumption: {
        ...resumption,
        fields: redactor.json(resumption.fields, 'shared'),
        memo: memo && redactor.names(memo, 'any') ? undefined : memo,
      },
    }),
  };
}

/** A run's control record without erased people. `isAbout` is true if they had rows in the run's table. */
export function redactRun(record: ControlRecord, redactor: Redactor, isAbout: boolean): ControlRecord {
  const { fileName, author, reason, reading, cursor } = record;
  const kind = isAbout ? 'about' : 'any';
  const isNamed = cursor?.value !== undefined && redactor.names(cursor.value, 'any');
  return {
    ...record,
    fileName: fileName && redactor.name(fileName),
    author: author && redactor.text(author, kind),
    reason: reason && redactor.text(reason, kind),
    reading: reading && redactReading(reading, redactor),
    cursor: cursor && {
      ...cursor,
      name: redactor.name(cursor.name),
      value: isNamed ? undefined : cursor.value,
    },
  };
}
