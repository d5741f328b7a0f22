// For RED's other packages, which are released together with this one. It can change in any release.

export type { CatalogueColumn, CatalogueTable, CatalogueType } from '../catalogue/catalogue-table.js';
export { usableTableName, words } from '../catalogue/names.js';
export { columnNames, referencesOf, typeInKey, withReferences } from '../catalogue/propose-definition.js';
export { readCatalogue, readTypes } from '../catalogue/read-catalogue.js';
export { filePartOf } from '../files/file-part.js';
export { dateInName } from '../folder/date-in-name.js';
export { isDelivery } from '../folder/dated-files.js';
export { fileOptionNames } from '../folder/file-source.js';
export { formatOf } from '../formats/formats.js';
export { type Proposal, proposeTable } from '../infer/propose-table.js';
export { batchedRows } from '../values/batched-rows.js';
export { changeLog } from '../values/change-log.js';
