import type { Fragment } from '@red/core';
import { transactionSettings, withLiterals } from '@red/core/internal';

// The changes run in one block of PL/pgSQL, because only that can start again. Like `apply`, it waits only briefly for
// a table and then lets go of all its locks. Otherwise readers would queue behind it, and an application's transaction
// that reads a view and then edits would be in a deadlock with it.

/** Below Postgres's default `deadlock_timeout`. */
export const limitLockWaits = "set local lock_timeout = '400ms'";
const secondsOfAttempts = 30;

/** Statements of PL/pgSQL under a comment. */
export interface Passage {
  readonly comment?: string | undefined;
  readonly statements: readonly string[];
}

/** The statement of PL/pgSQL that runs this SQL as it is. */
export function execute(statements: Fragment): string {
  return `execute ${dollarQuoted(withLiterals(statements).trim())}`;
}

/** More readable than a literal, in which every quote would be doubled. The tag is one that the text lacks. */
function dollarQuoted(text: string): string {
  let number = 0;
  while (text.includes(`$red${number}`)) number++;
  return `$red${number}$ ${text} $red${number}$`;
}

/** A line end in a name would end the comment. */
function commentOf(text: string): string {
  return `-- ${text.replace(/\p{Cc}/gu, ' ')}\n`;
}

function textOf({ comment, statements }: Passage): string {
  if (statements.length === 0) return '';
  return `\n${comment ? commentOf(comment) : ''}${statements.map((statement) => `${statement};\n`).join('')}`;
}

export function scriptText(
  summaries: readonly string[],
  locks: readonly string[],
  work: readonly Passage[],
): string {
  const waiting = {
    comment: 'Wait for the loads and edits that must not run meanwhile.',
    statements: locks,
  };
  const block = `
declare
  answer text;
  give_up_at timestamptz;
begin loop begin
${[waiting, ...work].map(textOf).join('')}
exit;
exception when lock_not_available or deadlock_detected then
  give_up_at := coalesce(give_up_at, clock_timestamp() + coalesce(
    nullif(current_setting('lock_timeout'), '0'), '${secondsOfAttempts}s')::interval);
  if clock_timestamp() > give_up_at then raise; end if;
  perform pg_sleep(0.1 + random() / 2);
end; end loop; end
`;
  const heading = [
    'Made by RED. Run it with: psql -v ON_ERROR_STOP=1 -f FILE',
    ...summaries.map((summary) => `- ${summary}`),
  ];
  const opening = [
    'begin isolation level read committed',
    "set local client_encoding = 'UTF8'",
    ...transactionSettings.map(withLiterals),
  ];
  return (
    heading.map(commentOf).join('') +
    textOf({ statements: [...opening, `do ${dollarQuoted(block)}`, 'commit'] })
  );
}
