// For RED's other packages, which are released together with this one. It can change in any release.
export { isWarehouse, tablesToMirror } from '../definition/warehouse.js';
