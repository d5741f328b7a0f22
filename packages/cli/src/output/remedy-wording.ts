import { type AdvisedCall, type AdvisedOption, codeWording, type RemedyWording } from '@red/core';
import type { Command } from 'commander';
import { joinList } from '../flag-values.js';

/**
 * Where a user gives each option if the current command has no flag for it. `red load` has flags for those of a `file`
 * and of a `source`, and a job has them in red.config.ts. Those of place `job` belong in red.config.ts.
 */
export const optionPlaces: Readonly<
  Record<AdvisedOption, 'file' | 'source' | 'job' | 'load' | 'release' | 'reverse'>
> = {
  allowChanges: 'release',
  binary: 'file',
  cascade: 'reverse',
  columns: 'file',
  comment: 'file',
  compareAll: 'job',
  dateColumn: 'source',
  dateFormat: 'file',
  decimalMark: 'file',
  delimiter: 'file',
  domain: 'source',
  encoding: 'file',
  entry: 'file',
  escape: 'file',
  footerRows: 'file',
  force: 'load',
  gzip: 'file',
  header: 'file',
  headerRows: 'file',
  ifLoaded: 'load',
  inputFormat: 'file',
  key: 'load',
  maxDecompressedBytes: 'file',
  mode: 'source',
  partial: 'source',
  path: 'file',
  positions: 'file',
  prefix: 'load',
  purge: 'reverse',
  reveal: 'job',
  notesAndTotals: 'file',
  quote: 'file',
  repeatedNames: 'file',
  sequenceColumn: 'source',
  sheet: 'file',
  shortRows: 'file',
  skipLines: 'file',
  spaceSeparated: 'file',
  unknownColumns: 'source',
  widths: 'file',
  widthUnit: 'file',
};

/** The command that does the work of a call. Any other call needs a program. */
const callCommands: Readonly<Partial<Record<AdvisedCall, string>>> = {
  apply: '`red apply`',
  applyMarts: '`red apply`',
  applyTable: '`red apply`',
  codeCategory: '`red apply`',
  defineTableGroup: '`red apply` of a red.config.ts that has the group and a grant on it',
  dropMart: '`red drop --mart`',
  dropTable: '`red drop`',
  findRuns: '`red runs`',
  rewriteTables: '`red erase --rewrite`',
};

const inConfig = 'in red.config.ts';

/** The flags that stand for a library's option where the command has none of its name. */
const otherFlags: Readonly<Record<string, readonly string[]>> = {
  businessDate: ['--date'],
  formats: ['--column-format'],
  on: ['--from', '--to'],
  knownAt: ['--from-known-at', '--to-known-at'],
};

/** Text as one word of a shell. A column's name may have spaces or brackets. */
export function shellWord(text: string): string {
  // A final mark after a sign would read as the end of the sentence.
  return /^[\p{L}\p{N}_.,:=/@%+-]+(?<!=[.,])$/u.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

export function flagOf(name: string): string {
  return `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}

/** Words remedies for a user of this command. For `red run` they point to red.config.ts, which defines the jobs. */
export function commandWording(command: Command): RemedyWording {
  const isJob = command.name() === 'run';
  const has = (flag: string): boolean =>
    [...command.options, ...(command.parent?.options ?? [])].some(({ long }) => long === flag);
  /** The flag that stands for an option of the library. `path` may lead into the option, as `header.2` does. */
  const givenAs = (path: string): string => {
    const [name = ''] = path.split('.');
    return (has(flagOf(name)) ? [flagOf(name)] : (otherFlags[name] ?? []).filter(has)).join(' or ') || path;
  };

  return {
    option(remedy) {
      const { name, value } = remedy;
      const flag = value === false ? flagOf(name).replace('--', '--no-') : flagOf(name);
      const written =
        value === undefined || typeof value === 'boolean' ? flag : `${flag} ${shellWord(String(value))}`;
      if (has(flag)) return written;
      const place = optionPlaces[name];
      if (isJob && place === 'file')
        return `${codeWording.option(remedy)} in the source's format ${inConfig}`;
      if (place === 'job' || (isJob && place === 'source'))
        return `${codeWording.option(remedy)} ${inConfig}`;
      return `${written} to \`red ${place === 'reverse' || place === 'release' ? place : 'load'}\``;
    },
    setting: (remedy) =>
      remedy.name === 'hold' && has('--max-ended')
        ? 'thresholds with --max-ended, --max-rejected, --allow-empty or --no-learn'
        : `${codeWording.setting(remedy)} ${inConfig}${remedy.name === 'rowsBy' ? ' (or use `red alter --rows-by`)' : ''}`,
    declare({ columns, name, value }) {
      if (columns.length === 0) return `${flagOf(name)} ${shellWord(String(value))}`;
      if (name === 'personal') return `--personal ${shellWord(joinList(columns))}`;
      return name === 'type'
        ? `--type ${shellWord(`${columns[0]}=${value}`)}`
        : `--column-format ${shellWord(`${columns[0]}.${name}=${value}`)}`;
    },
    call: ({ name }) => callCommands[name] ?? `${name}() in a program`,
    callOption: (remedy) =>
      remedy.call === 'retypeColumns'
        ? `\`red retype ${flagOf(remedy.name)}\``
        : `${codeWording.callOption(remedy)} (an option of ${remedy.call}() in a program)`,
    valueFormat: (remedy) => (isJob ? `${codeWording.valueFormat(remedy)} ${inConfig}` : flagOf(remedy.name)),
    columnFormat: (remedy) =>
      isJob ? `${codeWording.columnFormat(remedy)} ${inConfig}` : `--column-format COLUMN.${remedy.name}`,
    fixOption: (remedy) => codeWording.fixOption({ ...remedy, name: givenAs(remedy.name) }),
    fixTime: (remedy) => codeWording.fixTime({ ...remedy, name: givenAs(remedy.name) }),
    removeOptions: (remedy) =>
      remedy.names.map(flagOf).every(has)
        ? remedy.names.map((name) => `${flagOf(name)} does not apply to this format`).join('; ')
        : codeWording.removeOptions(remedy),
    reader(remedy) {
      if (isJob) return `${codeWording.reader(remedy)} ${inConfig}`;
      return remedy.format
        ? `use --input-format ${remedy.format === 'json' ? 'json' : 'jsonl'}`
        : 'pass --input-format';
    },
    listRejects: ({ run }) => `\`red rejects --run ${run}\``,
    release: ({ run }) =>
      `\`red held ${run}\` shows what this one would do, and \`red release ${run}\` lets it in`,
    settledTime: () => 'Leave it out, or give a past instant like 2026-03-01T09:30:00Z or a run like run:7',
    wholeRow: () => 'pass --set for each column where the key has no row yet',
    sourceName: (remedy) =>
      isJob
        ? `${codeWording.sourceName(remedy)} ${inConfig}`
        : has('--set')
          ? 'pass --line and --set with its name'
          : has('--input-format')
            ? 'pass --from with the column and its name there, as in --from zip=PLZ'
            : 'rename it in the file',
    optionalColumn: (remedy) =>
      isJob ? `${codeWording.optionalColumn(remedy)} ${inConfig}` : 'pass --optional with its name',
    excludeFile: () => 'move it out of the folder',
    dateFile: () => 'move it elsewhere and load it by itself, with --date',
    timeInNames: () => 'load each by itself, the later one last',
    sameTransform: () => 'That is code, so call replayRejects() with it in a program',
    rewriteFiles: () =>
      'The erased bytes stay in the files as dead tuples. Repeat this with --rewrite to remove them.',
    validUrl: () => 'The URL is not valid.',
    findFolder: () => 'Name one with --db, or make one with `red load`',
  };
}
