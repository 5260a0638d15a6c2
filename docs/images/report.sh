#!/usr/bin/env bash
# Remakes report.png from the simulated example data. Run it from the root; it needs Chromium.
set -euo pipefail
monolattice=${MONOLATTICE:-target/release/monolattice}
data=examples/pumps/pumps.csv
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$monolattice" train $data --target failed --positive yes -o "$work/pumps.mlat" \
    --increasing hours,temperature,vibration --decreasing oil_pressure \
    --valley load --order kind=centrifugal,gear,piston --max-score 0.99
"$monolattice" report "$work/pumps.mlat" $data -o "$work/page.html" \
    --title "Pump failures (simulated data)" --pair temperature:oil_pressure,hours:vibration
# The picture shows the heading and the two sections of plots.
echo '<style>body > :not(header, #features, #features + *, #features + * + *, #pairs + * + *) { display: none }
    #features { margin-top: 4px } .large { margin-top: 14px }</style>' >>"$work/page.html"
chromium --headless --no-sandbox --disable-background-networking --hide-scrollbars \
    --user-data-dir="$work/profile" --window-size=1140,1150 \
    --screenshot=docs/images/report.png "file://$work/page.html"
