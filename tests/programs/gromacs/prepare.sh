#!/bin/bash
set -e
gmx -quiet solvate -cs spc216.gro -box 1.86206 -o water.gro -p topol.top
gmx -quiet grompp -f md.mdp -c water.gro -p topol.top -o md.tpr
mkdir outputs
