/** The business domain of a table that declares none. */
export const defaultDomain = 'default';

/** RED's objects for a table `t` are named `t` plus one of these suffixes. */
export const tableSuffixes: readonly string[] =
  '_err _ctl _st _fp _dv _pv _pv2 _ht _hv _fv _cv _cvr _del _dr _ta'.split(' ');

/** The columns that RED adds to the declared ones. */
export const technicalColumns: readonly string[] = [
  ...'bsk bdomain bdate_from bdate_to tdate_from tdate_to'.split(' '),
  ...'opened_run closed_run stated_run stated_line stated_kind stated_date stated_sequence'.split(' '),
  ...'dv_change ht_reference parent_bsk entity_bsk'.split(' '),
  // Postgres has these in every table.
  ...'tableoid xmin cmin xmax cmax ctid'.split(' '),
];

/** Names in a source are matched without regard to case and outer spaces. */
export function foldName(name: string): string {
  return name.trim().normalize('NFC').toLowerCase();
}
