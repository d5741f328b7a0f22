/** A query with one of RED's functions, and queries on the views that give the same answer. */
export interface HistoryQuery {
  readonly work: string;
  readonly red: string;
  readonly byHand: readonly string[];
  /** A query that does less, and gives the same answer only on these data. */
  readonly shortcut?: string;
}

const columns = ['id', 'region', 'status', 'owner', 'priority', 'cost'];
const on = (date: string): string => `(bdate_from <= '${date}' and bdate_to > '${date}')`;
const isOpen = `tdate_to = '9999-12-31 00:00Z'`;

/** It joins only the versions that are at one point and not at the other, and takes the run from the new version. */
function changedRows(schema: string, old: string, present: string): string {
  const values = columns.map((name) => `('${name}', a.${name}::text, b.${name}::text)`);
  return `(
    select bsk, bdomain, c.*, b.stated_run as run
    from (select * from ${schema}.ticket_dr where ${old} and not (${present})) a
    full join (select * from ${schema}.ticket_dr where ${present} and not (${old})) b using (bsk, bdomain),
    lateral (values ${values}) c (column_name, old_value, new_value)
    where old_value is distinct from new_value) c`;
}

/** Finds the run for each column, as the last one whose version differs there from the version that it replaced. */
function withRuns(schema: string, changed: string, date: string): string {
  const history = `(select * from ${schema}.ticket_dr where ${on(date)})`;
  const differs = columns.map((name) => `when '${name}' then h.${name} is distinct from p.${name}`);
  return `(
    select distinct on (c.bsk, c.bdomain, column_name) column_name, old_value, new_value, h.opened_run as run
    from ${changed} join ${history} h using (bsk, bdomain)
    left join ${history} p on (p.bsk, p.bdomain, p.closed_run) = (h.bsk, h.bdomain, h.opened_run)
    where p.bsk is null or case column_name ${differs.join(' ')} end
    order by c.bsk, c.bdomain, column_name, h.tdate_from desc) c`;
}

export function historyQueries(schema: string, knownAt: string): HistoryQuery[] {
  const known = `tdate_from <= '${knownAt}' and tdate_to > '${knownAt}'`;
  const query = (
    work: string,
    select: (from: string) => string,
    call: string,
    ...byHand: string[]
  ): HistoryQuery => ({
    work,
    red: select(`${schema}.ticket_${call}`),
    byHand: byHand.map(select),
  });
  const totals = (from: string): string =>
    `select status, count(*), sum(cost) from ${from} group by 1 order by 1`;
  const changes = (from: string): string =>
    `select column_name, run, count(*), sum(length(old_value || new_value)) from ${from} group by 1, 2 order by 1, 2`;
  function changesQuery(between: string, given: string, old: string, date: string): HistoryQuery {
    const changed = changedRows(schema, old, `${isOpen} and ${on(date)}`);
    const exact = query(
      `Changes between ${between}`,
      changes,
      `changes(${given})`,
      withRuns(schema, changed, date),
    );
    return { ...exact, shortcut: changes(changed) };
  }
  const days = (from: string): string =>
    `select status, count(*), sum(least(bdate_to, '2026-04-01') - bdate_from) from ${from} group by 1 order by 1`;
  const byKey = 'partition by bsk, bdomain order by bdate_from';
  return [
    query('The rows of a date', totals, `on('2026-03-05')`, `${schema}.ticket_ta where ${on('2026-03-05')}`),
    query(
      'The same as known earlier',
      totals,
      `on('2026-03-08', '${knownAt}')`,
      `${schema}.ticket_dr where ${on('2026-03-08')} and ${known}`,
    ),
    changesQuery(
      'two dates',
      `'2026-03-03', '2026-03-10'`,
      `${isOpen} and ${on('2026-03-03')}`,
      '2026-03-10',
    ),
    changesQuery(
      'two knownAts',
      `'2026-03-06', '2026-03-06', '${knownAt}'`,
      `${known} and ${on('2026-03-06')}`,
      '2026-03-06',
    ),
    query(
      'Time in a state',
      days,
      `periods('{status}')`,
      `(select status, min(bdate_from) as bdate_from, max(bdate_to) as bdate_to
        from (select *, count(*) filter (where starts) over (${byKey}) as island
              from (select bsk, bdomain, status, bdate_from, bdate_to,
                           lag(bdate_to) over w is distinct from bdate_from or lag(status) over w is distinct from status as starts
                    from ${schema}.ticket_ta window w as (${byKey})) marked) numbered
        group by bsk, bdomain, island, status) p`,
      `(select status, lower(period) as bdate_from, upper(period) as bdate_to
        from (select status, unnest(range_agg(daterange(bdate_from, bdate_to))) as period
              from ${schema}.ticket_ta group by bsk, bdomain, status) merged) p`,
    ),
  ];
}
