// For RED's other packages, which are released together with this one. It can change in any release.
export { forgetLinks } from '../settings/forget-links.js';
export { gdprFormat } from '../settings/gdpr-format.js';
export { trackedSubjectKey } from '../subjects/tracked-subjects.js';
