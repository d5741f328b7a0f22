import { createReadStream, statSync } from 'node:fs';
import { addAbortSignal, type Readable } from 'node:stream';
import { type AnyFileOptions, type FileInput, type FileSource, file } from '@red/connectors';
import { dateInName, fileOptionNames } from '@red/connectors/internal';
import { RedError, type Table } from '@red/core';
import { throwIfCancelled } from '@red/core/internal';
import { usageError } from '../../session/explain-error.js';
import type { Session } from '../../session/session.js';
import { type EventFlags, openEvents, refuseEventFlags } from './load-events.js';

export type SourceFlags = Omit<AnyFileOptions, 'inputFormat'> &
  EventFlags & { readonly inputFormat?: AnyFileOptions['inputFormat'] | 'debezium' };

/** What the file argument names. */
type Input = { readonly path: string; readonly isFolder: boolean } | { readonly stream: Readable };

const maxBufferedBytes = 2 ** 30;

export function findInput(session: Session, given: string): Input {
  if (given === '-') {
    if (session.io.stdin.isTTY)
      throw usageError('The file - stands for stdin, but nothing is piped into it.');
    return { stream: session.io.stdin };
  }
  const path = session.path(given);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new RedError('FILE_NOT_FOUND', `There is no file ${path}. Nothing was loaded.`);
  return stats.isFile() || stats.isDirectory()
    ? { path, isFolder: stats.isDirectory() }
    : { stream: createReadStream(path) };
}

/** How `red load` opened a source. A held run keeps it, so that `red release` can do the same. */
export interface Origin {
  /** Unset for a pipe. */
  readonly path?: string | undefined;
  readonly flags: SourceFlags;
}

export function openSource(input: FileInput, flags: SourceFlags): FileSource {
  const origin: Origin = { path: typeof input === 'string' ? input : undefined, flags };
  return Object.assign(openByFormat(input, flags), { origin });
}

function openByFormat(input: FileInput, flags: SourceFlags): FileSource {
  const options = Object.fromEntries(
    Object.entries(flags).filter(([name]) => name !== 'inputFormat' && fileOptionNames.includes(name)),
  );
  if (flags.inputFormat === 'debezium') return openEvents(input, options, flags);
  refuseEventFlags(flags);
  const hasFormat = typeof input === 'string' || flags.fileName !== undefined || flags.entry !== undefined;
  return file(input, { ...options, inputFormat: flags.inputFormat ?? (hasFormat ? undefined : 'text') });
}

/**
 * The date in the file's name, as a folder would use it. An old extract that was loaded as today's would hide newer
 * ones.
 */
export function namedDate(
  { fileName }: FileSource,
  { businessTime }: Table,
  { dateFormat }: SourceFlags,
): string | undefined {
  const found = dateInName(fileName ?? '', { businessTime, dateFormat });
  if (typeof found === 'string') return found;
  if (found.hasNone) return undefined;
  throw usageError(
    `The date in the name ${JSON.stringify(fileName)} is ambiguous. Nothing was loaded. Pass --date.`,
  );
}

/** Reads a pipe into memory. For a new table the input is read twice: once for its columns, and once to load it. */
export async function buffered(stream: Readable, signal: AbortSignal | undefined): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    for await (const chunk of signal ? addAbortSignal(signal, stream) : stream) {
      chunks.push(Buffer.from(chunk));
      bytes += chunk.length;
      if (bytes > maxBufferedBytes) {
        throw new RedError(
          'LIMIT_EXCEEDED',
          'A pipe can bring up to 1 GiB for a new table. Nothing was loaded. Load the first delivery from a file.',
        );
      }
    }
  } finally {
    throwIfCancelled(signal);
  }
  return Buffer.concat(chunks);
}
