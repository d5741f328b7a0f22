import type { Redactor } from '@red/surrogate-keys/internal';
import type { ControlRecord, Reading } from '../records/records.js';

/** The header is a person's record if the file had no header, and the memo may repeat a cursor. */
function redactReading(reading: Reading, redactor: Redactor): Reading {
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

/** How each text of a run's control record is redacted. */
interface RunRedaction
  extends Record<'fileName' | 'author' | 'reason' | 'cursorName', (text: string) => string> {
  reading(reading: Reading): Reading;
  /** Gives nothing for a cursor that names an erased person. The source is then read from its start. */
  cursorValue(value: string): string | undefined;
}

/** `isAbout` is true if the erased people had rows in the run's table. */
export function runRedaction(redactor: Redactor, isAbout: boolean): RunRedaction {
  const asName = (name: string): string => redactor.name(name);
  const kind = isAbout ? 'about' : 'any';
  return {
    fileName: asName,
    author: (name) => redactor.user(name, kind),
    reason: (text) => redactor.text(text, kind),
    reading: (reading) => redactReading(reading, redactor),
    cursorName: asName,
    cursorValue: (value) => (redactor.names(value, 'any') ? undefined : value),
  };
}

/** A run's control record without erased people. */
export function redactRun(record: ControlRecord, redactor: Redactor, isAbout: boolean): ControlRecord {
  const { fileName, author, reason, reading, cursor } = record;
  const redact = runRedaction(redactor, isAbout);
  return {
    ...record,
    fileName: fileName && redact.fileName(fileName),
    author: author && redact.author(author),
    reason: reason && redact.reason(reason),
    reading: reading && redact.reading(reading),
    cursor: cursor && {
      name: redact.cursorName(cursor.name),
      value: cursor.value && redact.cursorValue(cursor.value),
    },
  };
}
