import type { Redactor, TextKind } from '@red/surrogate-keys/internal';
import type { NewLogEntry } from './log-entry.js';
import type { RunFile, RunLabels, RunParameters } from './run.js';

/** Entries with these codes hold only RED's own text and counts, so they need no redaction. */
export const plainCodes = ['RUN_STARTED', 'RUN_DONE', 'RUN_SKIPPED'];

/** RED finds its own runs by these parameters, so they are not redacted. They hold only numbers and names of objects. */
const ownParameters = [
  'businessDomain',
  'job',
  'mart',
  'loadedBy',
  'retryOf',
  'releases',
  'fileModifiedAt',
  'fileSize',
  'skippedRecords',
];

export function redactParameters(given: RunParameters, redactor: Redactor, kind: TextKind): RunParameters {
  const entries = Object.entries(given).flatMap(([name, value]) => {
    if (name === 'landedAs') return [[name, redactor.name(String(value))]];
    // An application may use these names too, for any text.
    const isOwn = ownParameters.includes(name) && (typeof value === 'number' || /^\w+$/.test(String(value)));
    return isOwn ? [[name, value]] : Object.entries(redactor.json({ [name]: value }, kind));
  });
  return Object.fromEntries(entries);
}

/** `runPlaces` applies the same rules to the runs that are stored in Postgres. */
export function redactLabels<Run extends RunLabels & { readonly checksum?: string | undefined }>(
  run: Run,
  redactor: Redactor,
  kind: TextKind,
): Run {
  const { factFamily, parserVersion, channel, checksum, user, parameters } = run;
  const label = (text: string | undefined): string | undefined => text && redactor.text(text, 'any');
  const labels = {
    factFamily: label(factFamily),
    parserVersion: label(parserVersion),
    channel: label(channel),
    checksum: label(checksum),
    user: user && redactor.user(user, kind),
    parameters: parameters && redactParameters(parameters, redactor, kind),
  };
  return { ...run, ...JSON.parse(JSON.stringify(labels)) };
}

export function redactFile({ name, target }: RunFile, redactor: Redactor): RunFile {
  return { name: redactor.name(name), target: redactor.name(target, 'shared') };
}

export function redactEntry<Entry extends NewLogEntry>(
  entry: Entry,
  redactor: Redactor,
  kind: TextKind,
): Entry {
  if (plainCodes.includes(entry.code)) return entry;
  return {
    ...entry,
    code: redactor.text(entry.code, 'shared'),
    message: redactor.text(entry.message, 'any'),
    details: redactor.json(entry.details, kind),
  };
}
