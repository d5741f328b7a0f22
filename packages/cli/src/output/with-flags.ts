import type { Command } from 'commander';

/** The libraries' names for options whose flag is called otherwise. */
const libraryNames: Readonly<Record<string, string>> = { date: 'businessDate' };

/** Advice to a programmer, and what it means at the command line. */
const rewordings: readonly (readonly [RegExp, string])[] = [
  [/rejects\(db, table, \{ run: (\d+) \}\)/, '`red rejects --run $1`'],
  [/findRuns\(\) lists/, '`red runs` lists'],
  [/Use knownNow\(\), or ask/, 'Leave it out, or ask'],
  [/Use a run's knownAt, or knownNow\(\)/, 'Write it like 2026-03-01T09:30:00Z, or run:7'],
  [/call the reader of its format, such as csv\(\)/, 'pass --input-format'],
  [/use (json(?:Lines)?)\(\)/, 'use --input-format $1'],
  [/--input-format jsonLines/, '--input-format jsonl'],
  [/(no RED database in .*)Check the path/, '$1Name one with --db, or make one with `red load`'],
  [/its name and the prefix/, 'its name and --prefix'],
  [/Pass a prefix when you connect/, 'Pass --prefix'],
  [/Pass one of the domains/, 'Pass --domain with one of the domains'],
  [
    /give its name there with `from`, or mark it optional/,
    'rename it in the file, or pass --optional with its name',
  ],
  [/read it and change what is wrong/, 'pass --set for each column where the key has no row yet'],
  [/mark the column optional/, 'pass --optional with its name'],
  [
    /The options of \w+\(\): Unrecognized keys?: "(\w+)"[^.;]*/,
    'The $1 option does not apply to this format',
  ],
];

/** Gives the function that rewrites a library's message for this command: `force: true` becomes `--force`. */
export function flagWording(command: Command): (message: string) => string {
  const flags = new Map<string, string>();
  for (const option of [...command.options, ...(command.parent?.options ?? [])]) {
    const name = option.attributeName();
    flags.set(libraryNames[name] ?? name, `--${option.name().replace(/^no-/, '')}`);
  }
  const name = `(${[...flags.keys()].join('|')})`;
  const inProse = new RegExp(
    [
      // Names of files and columns stay as they are.
      '"(?:[^"\\\\]|\\\\.)*"',
      `\\b${name}: (true|false|\\d+|'[^']*')`,
      `\\b[Tt]he ${name} option\\b`,
      `\\bthe source's ${name}\\b`,
      `(?<=[:;] )${name}(?:\\.\\w+)?(?=: )`,
      `(?<=^|\\s)(?=[a-z]+[A-Z])${name}(?=[\\s,;]|\\.(?:\\s|$)|$)`,
    ].join('|'),
    'g',
  );

  function asFlag(whole: string, set?: string, value?: string, ...others: unknown[]): string {
    const flag = flags.get(set ?? (others.slice(0, 4).find(Boolean) as string));
    if (!flag) return whole;
    if (value === 'false') return flag.replace('--', '--no-');
    return value === undefined || value === 'true' ? flag : `${flag} ${value.replace(/^'(\w+)'$/, '$1')}`;
  }

  return (message) =>
    rewordings
      .reduce((text, [advice, reworded]) => text.replace(advice, reworded), message)
      .replace(/^on(?= )/, flags.get('on') ?? '--from or --to')
      .replace(inProse, asFlag)
      .replace(/(--if-loaded|--unknown-columns)( \w+[^'.]*? or )'(\w+)'/, '$1$2$1 $3');
}
