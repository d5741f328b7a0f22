import type { Redactor } from '@red/surrogate-keys/internal';
import type { ControlRecord, Reading } from '../records/records.js';

/** The header of a file that had none is somebody's record, and a source's memo may repeat its cursor. */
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

/** A run's row in CTL without the erased people in it. `isAbout`: they had rows in its table. */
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
