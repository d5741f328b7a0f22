import { isDeepStrictEqual } from 'node:util';
import type { Table } from '@red/core';
import { defaultDomain } from '@red/core/internal';
import { describeNames } from '../../output/describe-values.js';
import { shellWord } from '../../output/remedy-wording.js';
import { usageError } from '../../session/explain-error.js';
import { columnNamed, findColumn } from '../../session/find-table.js';
import { settingsOf, type TableFlags } from './table-flags.js';

/** The flags that defined a table may be repeated, so that the same command works every day. They cannot change it. */
export function checkFlagsAgree(
  table: Table,
  flags: TableFlags & { readonly unknownColumns?: string | undefined },
  isConfigured: boolean,
): void {
  const toAdd = [...(flags.personal ?? []), ...(flags.sensitive ?? [])].find(
    (name) => columnNamed(table, name) === undefined,
  );
  if (toAdd !== undefined && flags.unknownColumns === 'add') {
    throw usageError(
      `Table "${table.name}" has no column ${JSON.stringify(toAdd)} yet. A column that --unknown-columns add brings is protected from the start. ` +
        'Load it without marking it, and then mark it with `red alter`.',
    );
  }
  const key = flags.key?.map((name) => findColumn(table, name));
  if (key && !isDeepStrictEqual(key.toSorted(), table.key.toSorted())) {
    throw usageError(
      `The key of table "${table.name}" is ${table.key.join(', ')}, and cannot change. Leave out --key, or name another table.`,
    );
  }
  const differing = [...settingsOf(flags)].find(({ apply }) => !isDeepStrictEqual(apply(table), table));
  if (!differing) return;
  const name = shellWord(table.name);
  const advice = isConfigured
    ? 'Change it in red.config.ts'
    : differing.protects
      ? `To add it, run \`red alter ${name} ${differing.words}\``
      : differing.words.startsWith('--type ')
        ? `\`red describe ${name}\` shows its types, and \`red retype\` changes one`
        : `To change it, copy \`red describe ${name} --definition\` into red.config.ts. To start again, use \`red drop ${name}\``;
  throw usageError(
    `Table "${table.name}" is defined already, and ${differing.words} does not agree with it. Nothing was loaded. ${advice}.`,
  );
}

/** Applies the changes that flags may make to a stored table, such as optional columns and a new domain. */
export function adjustedTable(stored: Table, flags: TableFlags): Table {
  const table = [...settingsOf(flags)].reduce(
    (each, { changesStored, apply }) => (changesStored ? apply(each) : each),
    stored,
  );
  const domains = table.domains.length > 0 ? table.domains : [{ name: defaultDomain }];
  if (flags.domain === undefined || domains.some(({ name }) => name === flags.domain)) return table;
  if (flags.addDomain) return { ...table, domains: [...domains, { name: flags.domain }] };
  throw usageError(
    `Table "${table.name}" has no domain ${JSON.stringify(flags.domain)}, only ${describeNames(domains.map(({ name }) => name))}. ` +
      'Pass --add-domain if it is a new one.',
  );
}
