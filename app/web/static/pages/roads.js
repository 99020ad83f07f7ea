// The fleet's road networks.

import { managePage } from "../parts/manage.js";
import { roadsCard } from "../parts/roads.js";

export default function roadsPage() {
  return managePage({}, roadsCard().element);
}
