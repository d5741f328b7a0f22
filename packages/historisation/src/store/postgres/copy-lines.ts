import { encodeFields, type Fragment, type SqlTransaction, sql } from '@red/core';
import { nullField } from '@red/core/internal';

/** Collects lines for a COPY, and sends them in pieces that stay far below the maximum length of a string. */
export class CopyText {
  readonly parts: (string | number)[] = [];
  #length = 0;

  constructor(
    private readonly tx: SqlTransaction,
    private readonly target: Fragment,
  ) {}

  /** Ends a line with its last and longest part. */
  endLine(text: string): void {
    this.parts.push(text, '\n');
    this.#length += text.length;
    if (this.#length > 2 ** 22) this.send();
  }

  send(): void {
    this.tx.copyIn(this.target, this.parts.join(''));
    this.parts.length = 0;
    this.#length = 0;
  }
}

/** Queues a COPY of lines that have no line ends yet. */
export function copyLinesIn(tx: SqlTransaction, target: Fragment, lines: readonly string[]): void {
  const text = new CopyText(tx, target);
  for (const line of lines) text.endLine(line);
  text.send();
}

/** Passes a query's rows to `take` as they arrive, each as one line of encoded fields. */
export function forEachPart(
  tx: SqlTransaction,
  query: Fragment,
  take: (lines: string[]) => void,
): Promise<void> {
  return tx.copyOutInParts(query, (bytes) => {
    // An embedded database gives all in one part.
    for (let start = 0; start < bytes.length; ) {
      const end = bytes.indexOf(10, Math.min(start + 2 ** 20, bytes.length - 1));
      take(bytes.toString('utf8', start, end).split('\n'));
      start = end + 1;
    }
  });
}

export async function copyLinesOut(tx: SqlTransaction, query: Fragment): Promise<string[]> {
  const lines: string[] = [];
  await forEachPart(tx, query, (part) => {
    for (const line of part) lines.push(line);
  });
  return lines;
}

/** The same lines from an ordinary query, which costs more for each row but can share its round trip. */
export async function queryLines(tx: SqlTransaction, query: Fragment): Promise<string[]> {
  return (await tx.query<(string | null)[]>({ ...query, asLists: true })).map(encodeFields);
}

/** The `bsk` of a query's rows, in order. They come as a few long lists, which is much faster than a row for each. */
export async function queryKeys(tx: SqlTransaction, query: Fragment): Promise<number[]> {
  const rows = await tx.query(sql`
    select json_agg(bsk order by bsk) as keys from (${query}) found group by bsk >> 20 order by bsk >> 20`);
  return rows.flatMap(({ keys }): number[] => JSON.parse(keys as string));
}

/** Reads a line's fields from the left, leaving the row at its end in one piece. */
export class FieldReader {
  #position = 0;

  constructor(private readonly line: string) {}

  text(): string {
    const start = this.#position;
    this.#position = this.line.indexOf('\t', start) + 1;
    return this.line.slice(start, this.#position - 1);
  }

  optionalText(): string | undefined {
    const field = this.text();
    return field === nullField ? undefined : field;
  }

  number(): number {
    return Number(this.text());
  }

  optionalNumber(): number | undefined {
    const field = this.text();
    return field === nullField ? undefined : Number(field);
  }

  rest(): string {
    return this.line.slice(this.#position);
  }
}
