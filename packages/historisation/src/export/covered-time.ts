import type { Table } from '@red/core';
import { BusinessTime } from '../model/timeline/business-time.js';
import type { TableStores } from '../store/stores.js';

/**
 * Adds up the lengths of versions. Stored versions of a key never overlap. So if a file's versions are longer in total
 * than those that were stored from it, some of them overlap. That test needs no memory for each key.
 */
export class CoveredTime {
  milliseconds: bigint = 0n;
  private readonly time: BusinessTime;

  constructor(table: Table) {
    this.time = new BusinessTime(table);
  }

  add(from: string, to: string): void {
    this.milliseconds += BigInt(Date.parse(this.time.show(to)) - Date.parse(this.time.show(from)));
  }
}

/** The total length of the versions that a domain has now. */
export async function storedTime(table: Table, { history }: TableStores, domain: string): Promise<bigint> {
  const covered = new CoveredTime(table);
  await history.selectRows({ domain, needed: [], withTimes: true, isStreamed: true }, false, (lines) => {
    for (const line of lines) {
      const [, from = '', to = ''] = line.split('\t', 3);
      covered.add(from, to);
    }
  });
  return covered.milliseconds;
}
