import type { OwnedStates } from '@red/audit/internal';
import { timestampToIso } from '@red/core/internal';
import type { Reject } from '@red/historisation';
import { RowShape, type SubjectRows, showReject } from '@red/historisation/internal';

type Row = Record<string, unknown>;

interface Dated {
  readonly row: Row;
  readonly domain: string;
  readonly from: string;
  readonly to: string;
  readonly knownFrom: string;
  readonly knownTo: string;
  readonly run: number;
}

interface TableExport {
  /** On both time axes. */
  readonly versions: Dated[];
  /** Delivered rows that are stored beside the versions. They may never have become a version. */
  readonly statements: Dated[];
  readonly rejects: Reject[];
  readonly staged: { run: number; line: number; record: string }[];
}

/** The result of `exportSubject`, as plain JSON. */
export interface SubjectExport {
  readonly table: string;
  /** The subject's key, its aliases and the keys fused with it. */
  readonly keys: Row[];
  readonly tables: Record<string, TableExport>;
  /** The rows and the history of linked tables. */
  readonly tracked: Record<string, OwnedStates>;
  /** The person's keys in the key domains that a rule names, each as its parts. */
  readonly keyDomains: Record<string, { key: (string | null)[]; uid: number }[]>;
}

export function showTable({ layout, versions, statements, rejects, staged }: SubjectRows): TableExport {
  const { table, time } = layout;
  const shape = new RowShape(table, table);
  // The NULLs in the columns that a partial statement does not name are no data.
  function statedIn({ row, columns }: SubjectRows['statements'][number]): Row {
    const values = shape.row(row);
    for (const { id, name } of columns ? table.columns : [])
      if (!columns?.includes(id) && !table.key.includes(name)) delete values[name];
    return values;
  }
  const show = (item: SubjectRows['versions'][number]): Dated => ({
    row: statedIn(item),
    domain: item.domain,
    from: time.show(item.from),
    to: time.show(item.to),
    knownFrom: timestampToIso(item.knownFrom),
    knownTo: timestampToIso(item.knownTo),
    run: item.openedRun,
  });
  return {
    versions: versions.map(show),
    statements: statements.map(show),
    rejects: rejects.map((reject) => showReject(reject, time)),
    staged: staged.map(({ run, line, record }) => ({ run, line, record })),
  };
}
