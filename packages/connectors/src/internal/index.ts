// For RED's other packages, which are released together with this one. It can change in any release.
export { filePartOf } from '../files/file-part.js';
export { dateInName } from '../folder/date-in-name.js';
export { isDelivery } from '../folder/dated-files.js';
