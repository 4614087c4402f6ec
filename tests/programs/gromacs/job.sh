#!/bin/bash
set -e
paced 0.25 'step \d+' gmx mdrun -s md.tpr -deffnm outputs/md -nt 1 -reprod -cpt 0.1 -v -stepout 10
sha256sum outputs/md.trr outputs/md.gro >result
