import { type Fragment, sql, type Transaction } from '@red/core';
import { raw, withLiterals } from '@red/core/internal';

export interface Recording {
  /** The transaction, whose statements are now recorded. */
  readonly tx: Transaction;
  /** Those that changed something, since the last call. Without `values`, bound ones are `$1`, `$2`. */
  take(values: boolean): string[];
}

/** Reads, settings, and the view by which a mart's SQL is tried out. */
function changesNothing(text: string): boolean {
  if (/^(?:do|drop view)\b/.test(text) && text.includes('"mart_probe"')) return true;
  if (/^set local [^;]*$/.test(text)) return true;
  return (
    /^(?:select|with|table)\b/.test(text) &&
    !/^with\b[\s\S]*\b(?:insert into|delete from|update ")/.test(text)
  );
}

/** Takes off the indentation of the source code, which is never part of a value. */
function laidOut({ texts, values }: Fragment): Fragment {
  const indent = /^\n( +)/.exec(texts[0] ?? '')?.[1];
  return { texts: indent ? texts.map((text) => text.replaceAll(`\n${indent}`, '\n')) : texts, values };
}

function textOf(statement: Fragment, withValues: boolean): string {
  const { texts, values } = statement;
  if (!withValues) return texts.reduce((text, next, index) => `${text}$${index}${next}`);
  // The same block, without its quotes doubled.
  const isBlock = texts.join('') === 'do ' && !values[0]?.includes('$block$');
  return isBlock ? `do $block$ ${values[0]} $block$` : withLiterals(statement);
}

export function recordStatements(tx: Transaction): Recording {
  if (tx.kind === 'memory') return { tx, take: () => [] };
  const sent: { statement: Fragment; bound: boolean }[] = [];
  return {
    tx: {
      ...tx,
      query(statement) {
        sent.push({ statement, bound: true });
        return tx.query(statement);
      },
      script(statement) {
        sent.push({ statement, bound: false });
        return tx.script(statement);
      },
      copyIn(target, rows) {
        const statement = raw(withLiterals(sql`copy ${target} from stdin`));
        if (sent.at(-1)?.statement.texts[0] !== statement.texts[0]) sent.push({ statement, bound: false });
        tx.copyIn(target, rows);
      },
    },
    take: (values) =>
      sent
        .splice(0)
        .map(({ statement, bound }) => textOf(laidOut(statement), values || !bound).trim())
        .filter((text) => !changesNothing(text)),
  };
}
