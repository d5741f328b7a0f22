import { type DatedFile, datedFiles } from '@red/connectors';
import type { Source, Table } from '@red/core';
import type { Session } from '../../session/session.js';
import { buffered, findInput, openSource, type SourceFlags } from './load-source.js';

type DeliveryFlags = SourceFlags & { readonly businessTime?: Table['businessTime'] | undefined };

export function folderFiles(folder: string, flags: DeliveryFlags): Promise<DatedFile[]> {
  const { businessTime, dateFormat } = flags;
  return datedFiles(folder, { businessTime, dateFormat, open: (path) => openSource(path, flags) });
}

/** The sources that the file argument names: a file, a pipe, or the files of a folder. */
export async function deliveriesIn(session: Session, flags: DeliveryFlags, given: string): Promise<Source[]> {
  const input = findInput(session, given);
  if ('stream' in input) return [openSource(await buffered(input.stream, session.signal), flags)];
  if (!input.isFolder) return [openSource(input.path, flags)];
  return (await folderFiles(input.path, flags)).map(({ source }) => source);
}
