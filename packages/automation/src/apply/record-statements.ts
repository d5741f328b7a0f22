import { type Fragment, sql, type Transaction } from '@red/core';
import { raw, withLiterals } from '@red/core/internal';

interface Recording {
  /** The same transaction, but every statement that is sent through it is recorded. */
  readonly tx: Transaction;
  /** The statements since the last call that changed something. Without `showValues`, values appear as `$1`, `$2`. */
  take(showValues: boolean): string[];
}

/** True for reads, for settings, and for the temporary view that tests a mart's SQL. */
function changesNothing(text: string): boolean {
  if (/^(?:do|drop view)\b/.test(text) && text.includes('"mart_probe"')) return true;
  if (/^set local [^;]*$/.test(text)) return true;
  return (
    /^(?:select|with|table)\b/.test(text) &&
    !/^with\b[\s\S]*\b(?:insert into|delete from|update ")/.test(text)
  );
}

/** Removes the indentation that the statement has in RED's source code. Values are left as they are. */
function withoutIndent({ texts, values }: Fragment): Fragment {
  const indent = /^\n( +)/.exec(texts[0] ?? '')?.[1];
  return { texts: indent ? texts.map((text) => text.replaceAll(`\n${indent}`, '\n')) : texts, values };
}

function textOf(statement: Fragment, withValues: boolean): string {
  const { texts, values } = statement;
  if (!withValues) return texts.reduce((text, next, index) => `${text}$${index}${next}`);
  // Dollar quotes keep a DO block readable. As a plain literal, every quote in it would be doubled.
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
    take: (showValues) =>
      sent
        .splice(0)
        .map(({ statement, bound }) => textOf(withoutIndent(statement), showValues || !bound).trim())
        .filter((text) => !changesNothing(text)),
  };
}
