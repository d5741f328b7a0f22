import { encodeField, nullField } from '@red/core/internal';
import { inBatches } from '../../model/batches.js';
import type { VersionQuery } from '../../model/records/version-query.js';
import type { KeyedVersion, RowSource } from '../ports/history-store.js';

/** The rows of the versions that `select` finds. */
export function memoryRows(select: (query: VersionQuery) => Promise<KeyedVersion[]>): RowSource {
  return {
    async selectRows(query, keyed, take) {
      for (const part of inBatches(await select(query))) {
        take(
          part.map((version) => {
            const row = query.withTimes ? `${timesOf(version)}\t${version.row}` : version.row;
            return keyed ? `${version.bsk}\t${encodeField(version.domain)}\t${row}` : row;
          }),
        );
      }
    },
    countRows: async (query) =>
      (await select({ ...query, order: undefined, after: undefined, limit: undefined })).length,
  };
}

function timesOf({ domain, from, to, knownFrom, openedRun, knownTo, closedRun }: KeyedVersion): string {
  return [encodeField(domain), from, to, knownFrom, openedRun, knownTo, closedRun ?? nullField].join('\t');
}
