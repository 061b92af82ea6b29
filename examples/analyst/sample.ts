/** Made-up figures. */
export const SAMPLE = `region,month,units,revenue
North,2026-01,120,4800.50
South,2026-01,80,3150
East,2026-01,45,1710.25
West,2026-01,150,6020
North,2026-02,135,5390
South,2026-02,70,2790.75
East,2026-02,60,2400
West,2026-02,110,4415.50
`;
