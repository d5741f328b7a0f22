import type { Remedy } from './remedy.js';

/** For each kind of remedy, the phrase that an interface uses. `reword` puts it in place of the library's phrase. */
export type RemedyWording = {
  readonly [Kind in Remedy['kind']]: (remedy: Extract<Remedy, { kind: Kind }>) => string;
};

function property(name: string, value: string | number | boolean): string {
  return `${name}: ${typeof value === 'string' ? `'${value}'` : value}`;
}

/** The library's own phrases. Keep them stable: stored reasons and log entries are reworded by searching for them. */
export const codeWording: RemedyWording = {
  option: ({ name, value, phrase }) =>
    phrase ?? (value === undefined ? `the ${name} option` : property(name, value)),
  setting: ({ name, value, phrase }) =>
    phrase ?? (value === undefined ? `\`${name}\`` : property(name, value)),
  call: ({ name, phrase }) => phrase ?? `${name}()`,
  callOption: ({ name, value }) => property(name, value),
  valueFormat: ({ name }) => `the source's ${name}`,
  columnFormat: ({ name }) => `the column's format.${name}`,
  declare: ({ columns, name, value }) =>
    columns.length === 0 || name === 'type' || name === 'personal'
      ? property(name, value)
      : `format: { ${property(name, value)} }`,
  fixOption: ({ name, problem }) => `${name}: ${problem}`,
  fixTime: ({ name, problem }) => `${name} ${problem}`,
  removeOptions: ({ names }) =>
    `Unrecognized key${names.length > 1 ? 's' : ''}: ${names.map((name) => JSON.stringify(name)).join(', ')}`,
  reader: ({ format }) => (format ? `use ${format}()` : 'call the reader of its format, such as csv()'),
  listRejects: ({ run }) => `rejects(db, table, { run: ${run} })`,
  release: ({ run }) =>
    `heldDelivery(db, ${run}) shows what this one would do, and a load with release: ${run} lets it in`,
  settledTime: () => "Use a run's knownAt, or knownNow()",
  wholeRow: () => 'read it and change what is wrong',
  sourceName: () => 'give its name there with `from`',
  optionalColumn: () => 'mark the column optional',
  excludeFile: () => 'leave it out with the match option',
  dateFile: () => 'give its date with dateOf',
  timeInNames: () => "set businessTime: 'timestamp', here and in the table",
  sameTransform: () => 'Pass it again',
  rewriteFiles: () => 'Call rewriteTables() with this receipt, to remove the dead tuples from the files.',
  validUrl: () =>
    'connect() takes a valid postgres:// URL, or a pool of node-postgres or postgres.js 4. For a folder, use openEmbedded().',
  findFolder: () => 'Check the path',
};

/** The remedies in a log entry's `details`. A later release, or a program, may have logged other things there. */
export function loggedRemedies({ remedies }: Readonly<Record<string, unknown>>): Remedy[] {
  return Array.isArray(remedies) ? remedies.filter((each) => Object.hasOwn(codeWording, each?.kind)) : [];
}

export function wordRemedy(remedy: Remedy, wording: RemedyWording): string {
  return (wording[remedy.kind] as (remedy: Remedy) => string)(remedy);
}
